-- Each form of interval, added to each type. The first column numbers the query.
CREATE TABLE times (k INT, ts TIMESTAMP(3), d DATE, t TIME, z TIMESTAMP_LTZ(3), n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/times.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, k, ts + INTERVAL '1' MONTH, ts - INTERVAL '1-2' YEAR TO MONTH FROM times;
SELECT 2, k, ts + INTERVAL '1 02:03:04.5' DAY TO SECOND, ts + INTERVAL '-1' DAY FROM times;
SELECT 3, k, ts + INTERVAL -'1:30' HOUR TO MINUTE, INTERVAL '1' DAY + ts, ts + n * INTERVAL '1' HOUR FROM times;
SELECT 4, k, ts + INTERVAL '100' DAY(3), ts + INTERVAL '2' DAYS, ts + INTERVAL '1' WEEK FROM times;
SELECT 5, k, ts + INTERVAL '1' QUARTER, ts + INTERVAL 1 DAY, ts + INTERVAL n DAY, ts + INTERVAL '0.001' SECOND FROM times;
SELECT 6, k, d + INTERVAL '1' YEAR, d + INTERVAL '1' DAY, d + INTERVAL '25' HOUR, d - INTERVAL '1' HOUR FROM times;
SELECT 7, k, t + INTERVAL '14' HOUR, t - INTERVAL '1' SECOND, z + INTERVAL '1' MONTH FROM times;
SELECT 8, k, TIMESTAMP '2024-01-01 00:00:00' + INTERVAL '0.5' SECOND, INTERVAL '1' DAY, INTERVAL '14' MONTH FROM times;
SELECT 9, k, CAST(INTERVAL '90' MINUTE AS STRING), CAST(INTERVAL '14' MONTH AS STRING) FROM times;
SELECT 10, k, INTERVAL '1' DAY > INTERVAL '2' HOUR FROM times;
SELECT 11, k, (d, d + INTERVAL '2' DAY) OVERLAPS (DATE '2024-03-01', INTERVAL '1' DAY) FROM times;
