-- Comparing and casting dates and times. The first column numbers the query.
CREATE TABLE times (k INT, ts TIMESTAMP(3), d DATE, t TIME, z TIMESTAMP_LTZ(3), n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/times.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, k, ts > '2024-01-01', ts > '2024-01-01 00:00:00', d = '2024-02-29', z > ts, t > '09:00:00' FROM times;
SELECT 2, k, d BETWEEN '2024-01-01' AND '2024-12-31', d IN ('2024-02-29', '2020-01-01'), COALESCE(ts, z) FROM times;
SELECT 3, k, CAST(ts AS TIME), CAST(ts AS TIME(3)), CAST(ts AS TIMESTAMP(0)), CAST(ts AS TIMESTAMP(1)) FROM times;
SELECT 4, k, CAST(CAST(ts AS TIMESTAMP) AS STRING), CAST(d AS TIMESTAMP(3)), CAST(t AS TIMESTAMP(3)) FROM times;
SELECT 5, k, CAST(t AS STRING), CAST(z AS STRING), CAST(TIMESTAMP '2024-01-01 00:00:00' AS STRING) FROM times;
SELECT 6, k, TIME '10:00:00.25', CAST(TIME '10:00:00.25' AS STRING), DATE '2024-1-2', TIMESTAMP '2024-01-02' FROM times;
