-- Aggregates that depend on the order of a file's rows, and their results for no rows.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE numbers (k INT, t TINYINT, sm SMALLINT, i INT, b BIGINT, f FLOAT, d DOUBLE,
  p DECIMAL(10, 2), w DECIMAL(38, 18), s STRING, bo BOOLEAN) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/numbers.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT LISTAGG(s), LISTAGG(s, ' | '), FIRST_VALUE(NULLIF(k, 1)), LAST_VALUE(NULLIF(k, 4)) FROM numbers;
SELECT ARRAY_AGG(t), ARRAY_AGG(t IGNORE NULLS) FROM numbers;
SELECT JSON_ARRAYAGG(s), JSON_ARRAYAGG(s NULL ON NULL) FROM numbers;
SELECT JSON_OBJECTAGG(KEY CAST(k AS STRING) VALUE bo) FROM numbers;
SELECT COLLECT(k / 2) FROM numbers;
SELECT LISTAGG(s), ARRAY_AGG(k), FIRST_VALUE(k), STDDEV_POP(d) FROM numbers WHERE k > 9;
