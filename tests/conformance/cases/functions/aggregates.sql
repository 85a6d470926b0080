-- Each aggregate keeps the type that Flink gives it. The first column numbers the query.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE numbers (k INT, t TINYINT, sm SMALLINT, i INT, b BIGINT, f FLOAT, d DOUBLE,
  p DECIMAL(10, 2), w DECIMAL(38, 18), s STRING, bo BOOLEAN) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/numbers.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, SUM(t), SUM(sm), SUM(i), SUM(b), SUM(p), SUM(w), SUM(d), SUM(DISTINCT k / 2), SUM(CAST(i AS BIGINT)) FROM numbers;
SELECT 2, AVG(t), AVG(k), AVG(p), AVG(w), AVG(d), AVG(DISTINCT k / 2), MIN(s), MAX(bo), MIN(f), MAX(w) FROM numbers;
SELECT 3, COUNT(*), COUNT(s), COUNT(DISTINCT bo), STDDEV(k * 1E0) FROM numbers;
SELECT 4, STDDEV_POP(k * 1E0), STDDEV_SAMP(k * 10), VAR_POP(k * 10), VAR_SAMP(k), VARIANCE(k * 1E0) FROM numbers;
SELECT 5, VAR_POP(k * 0.25), PERCENTILE(k, 0.25), SUM(i) FILTER (WHERE k > 9), AVG(p) FILTER (WHERE k > 9) FROM numbers;
SELECT 6, SUM(p) / COUNT(*), SUM(p) * 1.5 FROM numbers;
SELECT 7, APPROX_COUNT_DISTINCT(s) FROM numbers;
