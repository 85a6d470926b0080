-- LIKE has no escape character by default. The first column numbers the query.
CREATE TABLE texts (k INT, s STRING, n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/texts.json', 'format' = 'json');
SELECT 1, k, s LIKE 'H%', s LIKE '_é__b_', s LIKE '', s NOT LIKE '%b%', 'a_b' LIKE 'a\_b', 'a\b' LIKE 'a\b' FROM texts;
SELECT 2, k, 'a\xb' LIKE 'a\_b', 'a%' LIKE 'a!%' ESCAPE '!', 'ab' LIKE 'a!%' ESCAPE '!', s LIKE s FROM texts;
SELECT 3, k, s SIMILAR TO '(H|a)%', s SIMILAR TO '[a-c,]+', s NOT SIMILAR TO 'a.b%', s SIMILAR TO '[[:ALPHA:] ]*' FROM texts;
SELECT 4, k, 'a' = 'a ', CAST('a' AS CHAR(3)) = 'a', s < 'a' FROM texts;
