-- The head of a Java log line.
CREATE TABLE app (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/app.log', 'format' = 'raw');
SELECT TO_TIMESTAMP(LEFT(line, 23), 'yyyy-MM-dd HH:mm:ss,SSS'), RTRIM(SUBSTRING(line, 25, 5)),
  SUBSTRING(line FROM POSITION('[' IN line) + 1 FOR POSITION(']' IN line) - POSITION('[' IN line) - 1),
  REGEXP_EXTRACT(line, '\.(\w+) - ', 1)
FROM app;
