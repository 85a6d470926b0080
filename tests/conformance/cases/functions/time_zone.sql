-- TIMESTAMP_LTZ around the changes of summer time. The first column numbers the query.
SET 'table.local-time-zone' = 'America/New_York';
CREATE TABLE times (k INT, ts TIMESTAMP(3), d DATE, t TIME, z TIMESTAMP_LTZ(3), n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/times.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, k, z, CAST(ts AS TIMESTAMP_LTZ(3)), CAST(z AS TIMESTAMP(3)), CAST(z AS DATE), CAST(z AS TIME) FROM times;
SELECT 2, k, CAST(z AS STRING), CAST(CAST(ts AS DATE) AS TIMESTAMP_LTZ(3)), HOUR(z), DAYOFMONTH(z) FROM times;
SELECT 3, k, EXTRACT(EPOCH FROM z), z + INTERVAL '1' DAY, z + INTERVAL '1' MONTH FROM times;
SELECT 4, k, DATE_FORMAT(z, 'yyyy-MM-dd HH:mm'), DATE_FORMAT(ts, 'yyyy-MM-dd HH:mm'), FROM_UNIXTIME(k) FROM times;
SELECT 5, k, UNIX_TIMESTAMP(CAST(ts AS STRING)), TO_TIMESTAMP_LTZ('2024-01-02 03:04:05') FROM times;
SELECT 6, k, z > TIMESTAMP '2024-03-10 01:00:00', z > '2024-03-10 01:00:00' FROM times;
