-- The type and value of each operator, for each pair of number types. The first column numbers the query.
CREATE TABLE numbers (k INT, t TINYINT, sm SMALLINT, i INT, b BIGINT, f FLOAT, d DOUBLE,
  p DECIMAL(10, 2), w DECIMAL(38, 18), s STRING, bo BOOLEAN) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/numbers.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, k, t + t, t + 1, t * sm, i + b, b + f, f * f, f + d, p + f, p + d, p + t, p + i, p + b, p - w, p * p FROM numbers;
SELECT 2, k, p * i, w * w, w * p, w + w, w * b, p / p, p / i, i / p, w / p, p / w, w / 3, b / 3.0, i / -1, t / t FROM numbers;
SELECT 3, k, p / f, 1 / 3.0, 1.0 / 3, p * 100, p / 100, p + 1, p * 1.0, k / 2.0, k * 1.0 / 3, i % 3, b % 3, i % b FROM numbers;
SELECT 4, k, b % t, p % 3, p % 0.3, i % p, MOD(p, 2), MOD(i, -1), -t, -i, -p, +p, -d, d / 0, f / 0, 0E0 / (k - k) FROM numbers;
SELECT 5, k, d + f, f * d, f / d, d * f, f * 2E0, f * 1.5, b + 1, b * b, t - sm, b / -1, w * w * w FROM numbers;
SELECT 6, k, p * p * p * p * p, w / 0.0001, w % p, i / NULLIF(k - 1, 0) FROM numbers;
