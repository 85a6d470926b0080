-- The bits of a hexadecimal status.
CREATE TABLE sensors (device STRING, ts BIGINT, readings STRING, flags STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/sensors.csv', 'format' = 'csv');
SELECT device, flags, BIN(bits), 8 - n FROM (
  SELECT device, flags, ASCII(DECODE(UNHEX(SUBSTR(flags, 3)), 'US-ASCII')) AS bits FROM sensors WHERE flags <> '0xFF'
), LATERAL TABLE(Series(8)) WHERE SUBSTRING(LPAD(BIN(bits), 8, '0'), n, 1) = '1';
