-- How many packets came in the half hour up to each one.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE sensors (device STRING, ts BIGINT, readings STRING, flags STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/sensors.csv', 'format' = 'csv');
SELECT device, t, COUNT(*) OVER (PARTITION BY device ORDER BY t RANGE BETWEEN 1800 PRECEDING AND CURRENT ROW)
FROM (SELECT device, ts / 1000 AS t FROM sensors);
