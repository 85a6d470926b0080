-- Java's syntax, empty matches and patterns that are invalid. The first column numbers the query.
CREATE TABLE texts (k INT, s STRING, n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/texts.json', 'format' = 'json');
SELECT 1, k, REGEXP(s, 'l+'), REGEXP(s, '('), REGEXP(s, '^\w+ \w+$'), REGEXP('é', '\w') FROM texts;
SELECT 2, k, REGEXP_REPLACE(s, '(l+)(o)', '$2$1x'), REGEXP_REPLACE(s, 'l', '\$'), REGEXP_REPLACE(s, 'x*', '-') FROM texts;
SELECT 3, k, REGEXP_REPLACE(s, 'l*', '-'), REGEXP_REPLACE(s, '(', ''), REGEXP_REPLACE(s, '(?<=l)o', '0') FROM texts;
SELECT 4, k, REGEXP_REPLACE(s, '\p{Upper}', '_'), REGEXP_REPLACE(s, '\Q,,\E', '_') FROM texts;
SELECT 5, k, REGEXP_REPLACE(s, '[\u4e00-\u9fa5]', '_'), REGEXP_REPLACE(s, '\b', '|') FROM texts;
SELECT 6, k, REGEXP_REPLACE(s, '(l)\1', '_'), REGEXP_EXTRACT(s, '(\w)(x)?'), REGEXP_EXTRACT(s, '(\w)(x)?', 2) FROM texts;
SELECT 7, k, REGEXP_EXTRACT(s, '(\w)', 3), REGEXP_EXTRACT(s, '(?<a>\w)(\w)', n) FROM texts;
SELECT 8, k, REGEXP_EXTRACT_ALL(s, '(\w)(l)?'), REGEXP_EXTRACT_ALL(s, '(\w)(l)?', 2) FROM texts;
SELECT 9, k, REGEXP_EXTRACT_ALL(s, '\w+', 0), REGEXP_EXTRACT_ALL(s, '\w+'), REGEXP_COUNT(s, 'l') FROM texts;
SELECT 10, k, REGEXP_COUNT(s, ''), REGEXP_INSTR(s, 'b'), REGEXP_SUBSTR(s, '[a-z]+') FROM texts;
SELECT 11, k, REGEXP_REPLACE(s, '[^\w-]', ''), REGEXP_REPLACE(s, '[\w-.]+', '_') FROM texts;
SELECT 12, k, REGEXP_EXTRACT(s || CHR(10), '(\w+)$', 1), REGEXP(s, '\p{IsHan}'), REGEXP(s, '\p{L}{3,}') FROM texts;
SELECT 13, k, REGEXP(s, '(?i)hello\sworld'), REGEXP_REPLACE(s, '\<|\/|\,', '') FROM texts;
SELECT 14, k, REGEXP_EXTRACT(s, 'l++(?!l)(.*?)\b', 1), REGEXP_REPLACE(s, '[a-z&&[^aeiou]]', '') FROM texts;
SELECT 15, k, REGEXP_REPLACE(s, '[\[\]\x20]', ''), REGEXP_REPLACE(s, '[]a]', ''), REGEXP(s, '*a'), REGEXP(s, '[a') FROM texts;
SELECT 16, k, REGEXP(s, 'a)'), REGEXP(s, '(?U)^\W\w') FROM texts;
