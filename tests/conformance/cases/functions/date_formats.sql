-- The letters of Java's date patterns, and times from numbers. The first column numbers the query.
CREATE TABLE times (k INT, ts TIMESTAMP(3), d DATE, t TIME, z TIMESTAMP_LTZ(3), n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/times.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, k, DATE_FORMAT(ts, 'yy M d H m s S SS SSSSSS'), DATE_FORMAT(ts, 'EEE EEEE MMM MMMM a hh h D DDD') FROM times;
SELECT 2, k, DATE_FORMAT(ts, 'yyyy-MM-dd''T''HH '''' k K'), DATE_FORMAT(ts, 'YYYY ww W u e Q QQQ G') FROM times;
SELECT 3, k, DATE_FORMAT('2024-01-02 03:04:05', 'yyyy/MM/dd HH'), DATE_FORMAT('2024-01-02', 'yyyyMM') FROM times;
SELECT 4, k, DATE_FORMAT('x', 'yyyy'), DATE_FORMAT(ts, 'yyyy年MM月'), FROM_UNIXTIME(n) FROM times;
SELECT 5, k, FROM_UNIXTIME(n, 'u S EEE Z XXX z'), TO_TIMESTAMP_LTZ(n, 0), TO_TIMESTAMP_LTZ(n) FROM times;
SELECT 6, k, TO_TIMESTAMP_LTZ(1.5, 0), TO_TIMESTAMP_LTZ(1.5E0, 0), TO_TIMESTAMP_LTZ(n, 6), TO_TIMESTAMP_LTZ(n, 2) FROM times;
SELECT 7, k, TO_TIMESTAMP_LTZ(999999999999999, 0), TO_TIMESTAMP_LTZ('2024-01-02 03:04:05') FROM times;
SELECT 8, k, TO_TIMESTAMP_LTZ('2024-01-02 03:04:05.678', 'yyyy-MM-dd HH:mm:ss.SSS') FROM times;
SELECT 9, k, TO_TIMESTAMP_LTZ('2024-01-02 03:04', 'yyyy-MM-dd HH:mm', 'Asia/Shanghai') FROM times;
SELECT 10, k, CONVERT_TZ('2024-01-02 03:04:05', 'UTC', 'America/Los_Angeles') FROM times;
SELECT 11, k, CONVERT_TZ('2024-01-02 03:04:05', 'GMT+08:00', 'nope'), CONVERT_TZ('x', 'UTC', 'UTC') FROM times;
