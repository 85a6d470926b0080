-- The common type of the branches of each choice. The first column numbers the query.
CREATE TABLE numbers (k INT, t TINYINT, sm SMALLINT, i INT, b BIGINT, f FLOAT, d DOUBLE,
  p DECIMAL(10, 2), w DECIMAL(38, 18), s STRING, bo BOOLEAN) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/numbers.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, k, COALESCE(i, b), COALESCE(i, p), COALESCE(p, w), COALESCE(b, f), COALESCE(t, 1), COALESCE(p, 0) FROM numbers;
SELECT 2, k, COALESCE(NULL, i), IFNULL(p, 0), IFNULL(i, 1.5), IF(bo, i, p), IF(bo, 1, 2.5), IF(bo, f, b) FROM numbers;
SELECT 3, k, IF(bo, 'a', 'bbb'), CASE WHEN bo THEN 'a' ELSE 'bbb' END, CASE WHEN bo THEN i ELSE p END FROM numbers;
SELECT 4, k, CASE WHEN bo THEN 1 ELSE 2.5 END, CASE WHEN bo THEN p ELSE f END, CASE WHEN bo THEN b ELSE f END FROM numbers;
SELECT 5, k, CASE WHEN bo THEN w ELSE CAST(1 AS DECIMAL(38,0)) END, CASE i WHEN 7, 8 THEN 'y' ELSE 'n' END FROM numbers;
SELECT 6, k, NULLIF(i, 7), NULLIF(p, 10.25), NULLIF(i, 7.0), GREATEST(i, p), LEAST(i, b, d), GREATEST(s, 'a') FROM numbers;
