-- JSON, zones, patterns and numbers at their edges. The first column numbers the query.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE o (id INT, colour STRING, total INT, parts INT, code STRING, weight DOUBLE, placed TIMESTAMP(3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/orders.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, JSON_OBJECT('o' VALUE j), JSON_ARRAY(j) FROM (SELECT JSON_OBJECT('id' VALUE id) AS j FROM o WHERE id = 1);
SELECT 2, JSON_STRING(JSON_ARRAY(id)), JSON_VALUE('{"a":' || CAST(id AS STRING) || ',"b":"\ud83d"}', '$.a') FROM o WHERE id = 1;
SELECT 3, z, CONVERT_TZ('2024-07-01 00:00:00', 'UTC', z) FROM (VALUES ('ACT'), ('AET'), ('AGT'), ('ART'), ('AST'), ('BET'), ('BST'), ('CAT'), ('CNT'), ('CST'), ('CTT'), ('EAT'), ('ECT'), ('EST'), ('HST'), ('IET'), ('IST'), ('JST'), ('MIT'), ('MST'), ('NET'), ('NST'), ('PLT'), ('PNT'), ('PRT'), ('PST'), ('SST'), ('VST')) v(z);
SELECT 4, REGEXP_REPLACE(colour || '😀', '[\ud800\udc00-\udbff\udfff]', '!'), REGEXP(colour, '^\p{L}{1,255}$') FROM o WHERE id = 1;
SELECT 5, IS_DIGIT(code), IS_DIGIT(code || U&'\00BD'), -(id - 2147483647 - 2) FROM o WHERE id = 1;
SELECT 6, id, CASE -weight WHEN 0 THEN 'zero' ELSE 'other' END FROM o;
SELECT 7, COUNT(v) FROM (SELECT COALESCE(ARRAY[1, 2][RAND_INTEGER(4) + 1], 0) AS v FROM o a, o b);
