-- UTC log times across the start of summer time.
CREATE TABLE app (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/app.log', 'format' = 'raw');
SELECT CONVERT_TZ(LEFT(line, 19), 'UTC', 'America/New_York'), CONVERT_TZ(LEFT(line, 19), 'UTC', 'GMT+05:30') FROM app;
