-- Letter case, length, character codes and concatenation. The first column numbers the query.
CREATE TABLE texts (k INT, s STRING, n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/texts.json', 'format' = 'json');
SELECT 1, k, UPPER(s), LOWER(s), INITCAP(s), INITCAP('a1b c_d éa'), CHARACTER_LENGTH(s), REVERSE(s), ASCII(s) FROM texts;
SELECT 2, k, ASCII('é'), CHR(n + 63), CHR(353), CHR(200), REPEAT(s, n), CONCAT(s), CONCAT_WS(s, 'a', 'b') FROM texts;
SELECT 3, k, CONCAT_WS('-', s, '', s) FROM texts;
