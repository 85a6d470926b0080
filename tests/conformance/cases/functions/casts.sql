-- Casts between numbers, booleans, strings and bytes. The first column numbers the query.
CREATE TABLE numbers (k INT, t TINYINT, sm SMALLINT, i INT, b BIGINT, f FLOAT, d DOUBLE,
  p DECIMAL(10, 2), w DECIMAL(38, 18), s STRING, bo BOOLEAN) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/numbers.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, k, CAST(i AS TINYINT), CAST(b AS INT), CAST(d * 1E10 AS INT), CAST(d * 1E3 AS TINYINT) FROM numbers;
SELECT 2, k, CAST(d * 1E10 AS SMALLINT), CAST(w AS INT), CAST(p AS FLOAT), CAST(w AS DOUBLE), CAST(f AS DOUBLE) FROM numbers;
SELECT 3, k, CAST(f AS DECIMAL(20, 10)), CAST(d AS DECIMAL(5, 2)), CAST(b AS DECIMAL(5, 2)), CAST(w AS DECIMAL) FROM numbers;
SELECT 4, k, CAST(p AS DECIMAL(3,0)), CAST(bo AS INT), CAST(bo AS DOUBLE), CAST(bo AS DECIMAL(3,1)) FROM numbers;
SELECT 5, k, CAST(i AS BOOLEAN), CAST(d AS BOOLEAN), CAST(p AS BOOLEAN), CAST(bo AS STRING), CAST(f AS STRING) FROM numbers;
SELECT 6, k, CAST(w AS STRING), CAST(i AS VARCHAR(3)), CAST(t AS CHAR(5)), CAST(bo AS VARCHAR(2)) FROM numbers;
SELECT 7, k, CAST(s AS BYTES), CAST(s AS BINARY(2)), CAST(s AS VARBINARY(2)), CAST(CAST(s AS BYTES) AS STRING) FROM numbers;
SELECT 8, k, CAST(x'FF41' AS STRING), CAST(d / 0 AS BIGINT), CAST(s AS VARCHAR), CAST(s AS CHAR) FROM numbers;
