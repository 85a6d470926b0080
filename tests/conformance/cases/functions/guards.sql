-- A condition keeps the rows that would fail away from the conditions after it.
CREATE TABLE numerals (k INT, s STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/numerals.json', 'format' = 'json');
SELECT 1, k FROM numerals WHERE k <> 1 AND 10 / (k - 1) > 2;
SELECT 2, k FROM numerals WHERE k = 1 OR MOD(10, k - 1) = 0;
SELECT 3, k, IS_DIGIT(s) AND CAST(s AS BIGINT) > 0, NOT IS_DIGIT(s) OR CAST(s AS BIGINT) > 0 FROM numerals;
SELECT 4, n FROM (SELECT CAST(s AS BIGINT) AS n FROM numerals WHERE REGEXP(s, '^\d+$')) WHERE n > 1;
SELECT 5, k FROM numerals WHERE CASE WHEN IS_DIGIT(s) THEN CAST(s AS BIGINT) > 0 ELSE FALSE END;
SELECT 6, k, n FROM numerals, LATERAL TABLE(Series(0, 2)) WHERE k < 3 AND n > 0 AND k / n = 1;
SELECT 7, k, IF(IS_DIGIT(s), CAST(s AS BIGINT), 0) FROM numerals;
