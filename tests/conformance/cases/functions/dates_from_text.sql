-- Which texts are dates and times. The first column numbers the query.
CREATE TABLE datetimes (k INT, s STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/datetimes.json', 'format' = 'json');
SELECT 1, k, TRY_CAST(s AS DATE), TRY_CAST(s AS TIME), TRY_CAST(s AS TIME(3)), TRY_CAST(s AS TIMESTAMP(6)) FROM datetimes;
SELECT 2, k, TRY_CAST(s AS TIMESTAMP_LTZ(3)), TO_TIMESTAMP(s), TO_DATE(s), UNIX_TIMESTAMP(s) FROM datetimes;
SELECT 3, k, DATE_FORMAT(s, 'yyyyMMdd HHmm') FROM datetimes;
