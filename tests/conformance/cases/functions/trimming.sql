-- Each form of trimming. The first column numbers the query.
CREATE TABLE texts (k INT, s STRING, n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/texts.json', 'format' = 'json');
SELECT 1, k, TRIM(s), TRIM(LEADING FROM s), TRIM(TRAILING ' ' FROM s), TRIM(BOTH 'Ha' FROM s), TRIM('a' FROM s) FROM texts;
SELECT 2, k, TRIM(BOTH '' FROM s), LTRIM(s), RTRIM(s), LTRIM(s, 'eH '), RTRIM(s, 'c, '), BTRIM(s) FROM texts;
SELECT 3, k, BTRIM(s, 'ac '), TRIM(CHR(9) || 'a'), LTRIM(CHR(9) || 'a') FROM texts;
