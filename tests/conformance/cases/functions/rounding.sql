-- ABS, SIGN and the four ways to round, for each number type. The first column numbers the query.
CREATE TABLE numbers (k INT, t TINYINT, sm SMALLINT, i INT, b BIGINT, f FLOAT, d DOUBLE,
  p DECIMAL(10, 2), w DECIMAL(38, 18), s STRING, bo BOOLEAN) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/numbers.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, k, ABS(t), ABS(i), ABS(p), ABS(f), SIGN(i), SIGN(p), SIGN(d), SIGN(f), FLOOR(i), FLOOR(p), CEIL(p) FROM numbers;
SELECT 2, k, CEILING(w), FLOOR(f), CEIL(d), CEIL(f), ROUND(p), ROUND(p, 1), ROUND(p, 3), ROUND(p, -1) FROM numbers;
SELECT 3, k, ROUND(w, 2), ROUND(d), ROUND(d, 2), ROUND(d, -2), ROUND(f, 1), ROUND(f), ROUND(i, -1), ROUND(sm, -2) FROM numbers;
SELECT 4, k, ROUND(b), ROUND(d, k), ROUND(1.005E0 * k, 2), TRUNCATE(p, 1), TRUNCATE(p), TRUNCATE(d, 2) FROM numbers;
SELECT 5, k, TRUNCATE(d), TRUNCATE(i, -1), TRUNCATE(f, 1), TRUNCATE(p, -1) FROM numbers;
