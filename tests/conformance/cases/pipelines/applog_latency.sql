-- Statistics of durations.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE app (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/app.log', 'format' = 'raw');
SELECT COUNT(took), MIN(took), MAX(took), AVG(took), ROUND(STDDEV_POP(CAST(took AS DOUBLE)), 3), PERCENTILE(took, 0.5)
FROM (SELECT CAST(REGEXP_EXTRACT(line, 'took=(\d+)ms', 1) AS BIGINT) AS took FROM app);
