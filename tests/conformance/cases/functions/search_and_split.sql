-- Searching, replacing and splitting. The first column numbers the query.
CREATE TABLE texts (k INT, s STRING, n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/texts.json', 'format' = 'json');
SELECT 1, k, POSITION('b' IN s), POSITION('' IN s), POSITION('l' IN s FROM 4), INSTR(s, 'b'), INSTR(s, '') FROM texts;
SELECT 2, k, INSTR(s, 'l', 4), INSTR(s, 'l', 1, 2), INSTR(s, 'l', -1, 1), LOCATE('b', s), LOCATE('l', s, 4) FROM texts;
SELECT 3, k, LOCATE('l', s, n), LOCATE('', s, 3), REPLACE(s, '', '-'), REPLACE(s, 'l', '') FROM texts;
SELECT 4, k, TRANSLATE(s, 'lo数l', 'L0'), TRANSLATE(s, '', 'x'), TRANSLATE(s, 'l', CAST(NULL AS STRING)) FROM texts;
SELECT 5, k, TRANSLATE(s, CAST(NULL AS STRING), 'x'), STARTSWITH(s, 'He'), ENDSWITH(s, ''), ELT(k, 'a', 'b', s) FROM texts;
SELECT 6, k, SPLIT(s, ','), SPLIT(s, ''), SPLIT_INDEX(s, ',', n), SPLIT_INDEX(s, ',', 2), SPLIT_INDEX(s, '', 1) FROM texts;
SELECT 7, k, SPLIT_INDEX(s, ',,', 1), SPLIT_INDEX(s, 44, 1), SPLIT_INDEX('a,', ',', 1), STR_TO_MAP(s) FROM texts;
SELECT 8, k, STR_TO_MAP('a=1=2,b=,a=3,'), STR_TO_MAP('a:1|b:2', '\|', ':') FROM texts;
SELECT 9, k, STR_TO_MAP('z=1,y=2,abc=3,hello=4,k1=5') FROM texts;
