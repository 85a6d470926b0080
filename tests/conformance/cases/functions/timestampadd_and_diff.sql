-- Adding and counting units of time. The first column numbers the query.
CREATE TABLE times (k INT, ts TIMESTAMP(3), d DATE, t TIME, z TIMESTAMP_LTZ(3), n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/times.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, k, TIMESTAMPADD(DAY, n, d), TIMESTAMPADD(HOUR, n, d), TIMESTAMPADD(WEEK, n, ts) FROM times;
SELECT 2, k, TIMESTAMPADD(QUARTER, n, d), TIMESTAMPADD(MINUTE, n, t), TIMESTAMPADD(SECOND, n, z) FROM times;
SELECT 3, k, TIMESTAMPADD(MILLISECOND, n, ts), TIMESTAMPDIFF(DAY, ts, d), TIMESTAMPDIFF(MONTH, ts, d) FROM times;
SELECT 4, k, TIMESTAMPDIFF(MONTH, d, ts), TIMESTAMPDIFF(YEAR, d, DATE '2025-02-28') FROM times;
SELECT 5, k, TIMESTAMPDIFF(MONTH, DATE '2024-01-31', d), TIMESTAMPDIFF(SECOND, ts, d), TIMESTAMPDIFF(WEEK, d, ts) FROM times;
SELECT 6, k, TIMESTAMPDIFF(QUARTER, ts, d), TIMESTAMPDIFF(HOUR, z, z), TIMESTAMPDIFF(MINUTE, t, TIME '12:00:00') FROM times;
SELECT 7, k, TIMESTAMPDIFF(MILLISECOND, ts, ts) FROM times;
