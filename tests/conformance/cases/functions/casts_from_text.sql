-- Which texts are numbers and booleans. The first column numbers the query.
CREATE TABLE numerals (k INT, s STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/numerals.json', 'format' = 'json');
SELECT 1, k, TRY_CAST(s AS INT), TRY_CAST(s AS TINYINT), TRY_CAST(s AS DOUBLE), TRY_CAST(s AS DECIMAL(4, 1)) FROM numerals;
SELECT 2, k, TRY_CAST(s AS BOOLEAN), IS_DECIMAL(s), IS_DIGIT(s), IS_ALPHA(s) FROM numerals;
