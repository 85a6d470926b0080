-- Statistics of the readings that are numbers.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE sensors (device STRING, ts BIGINT, readings STRING, flags STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/sensors.csv', 'format' = 'csv');
SELECT device, COUNT(x), AVG(x), ROUND(VAR_SAMP(x), 6), MAX(x) - MIN(x), SUM(CAST(FLOOR(x) AS INT)), SUM(CAST(pos AS BIGINT)), AVG(pos)
FROM (SELECT device, pos, TRY_CAST(token AS DOUBLE) AS x FROM sensors, LATERAL TABLE(Tokenize(readings, ';'))) GROUP BY device;
