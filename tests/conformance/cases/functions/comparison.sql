-- Comparisons across types, with NULL, NaN and rows. The first column numbers the query.
CREATE TABLE numbers (k INT, t TINYINT, sm SMALLINT, i INT, b BIGINT, f FLOAT, d DOUBLE,
  p DECIMAL(10, 2), w DECIMAL(38, 18), s STRING, bo BOOLEAN) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/numbers.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, k, s > 1, i > '5', i IN ('7', '8'), s IN (7, 8), bo = 'true', i BETWEEN '1' AND '9', p = 10.25, p > d FROM numbers;
SELECT 2, k, f = 2.5, f = -0.1, w > p, b > w, i IN (7, 8.5), i IN (7, NULL), i NOT IN (1, NULL) FROM numbers;
SELECT 3, k, i BETWEEN SYMMETRIC 9 AND 1, i NOT BETWEEN 1 AND 9.5, i = NULL, i IS NOT DISTINCT FROM NULL FROM numbers;
SELECT 4, k, bo IS UNKNOWN, bo > FALSE, d / 0 - d / 0 = d / 0 - d / 0, d * 0 = 0, d / 0 - d / 0 > 1 FROM numbers;
SELECT 5, k, (i, s) = (7, '7'), (i, s) IN ((7, '7'), (1, '2')), f > -0.1, f >= 0.75, f < d, d = 0, d >= 0 FROM numbers;
SELECT 6, k, (k, i) NOT IN ((1, 7), (2, 3)), i IS DISTINCT FROM 7 AND k > 1, w = CAST(7 AS DECIMAL(38, 0)) FROM numbers;
SELECT 7, k, s >= 6.5 FROM numbers;
