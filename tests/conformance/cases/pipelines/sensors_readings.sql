-- Packed readings, ten seconds apart, some of them bad.
CREATE TABLE sensors (device STRING, ts BIGINT, readings STRING, flags STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/sensors.csv', 'format' = 'csv');
SELECT device, TO_TIMESTAMP_LTZ(ts + (n - 1) * 10000, 3), TRY_CAST(reading AS DOUBLE) * 9 / 5 + 32, TRY_CAST(reading AS DECIMAL(4, 1))
FROM sensors CROSS JOIN UNNEST(SPLIT(readings, ';')) WITH ORDINALITY AS r(reading, n);
