-- Levels counted in buckets of five minutes.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE app (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/app.log', 'format' = 'raw');
SELECT FROM_UNIXTIME(bucket * 300, 'HH:mm'), COUNT(*), SUM(CASE level WHEN 'ERROR', 'WARN' THEN 1 ELSE 0 END)
FROM (SELECT UNIX_TIMESTAMP(LEFT(line, 19)) / 300 AS bucket, TRIM(SUBSTRING(line, 25, 5)) AS level FROM app)
GROUP BY bucket;
