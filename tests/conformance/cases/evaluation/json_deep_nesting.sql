-- A document may be nested 1,000 deep. A deeper one is invalid, like one that is not closed.
CREATE TEMPORARY VIEW t AS SELECT * FROM (VALUES (150),(300),(900),(1100),(20000)) AS v(n);
SELECT n, REPEAT('[',n) IS JSON, JSON_VALUE(REPEAT('[',n), '$.a' NULL ON ERROR), JSON_EXISTS(REPEAT('[',n), '$.a'), JSON_QUERY(REPEAT('{"a":',n), '$.a') FROM t;
SELECT n, d IS JSON, JSON_VALUE(d, '$.a' DEFAULT 'err' ON ERROR), JSON_VALUE(d, 'lax $.a' DEFAULT 'empty' ON EMPTY DEFAULT 'err' ON ERROR), CHAR_LENGTH(JSON_QUERY(d, '$.b')) FROM (SELECT n, '{"a":1,"b":' || REPEAT('[',n) || REPEAT(']',n) || '}' AS d FROM t);
SELECT n, d IS JSON FROM (SELECT n, REPEAT('[',n) || REPEAT(']',n) AS d FROM (VALUES (999),(1000),(1001)) AS v(n));
SELECT n, JSON_EXISTS(d, '$.b'), JSON_VALUE(d, '$.b'), d IS JSON OBJECT
FROM (SELECT n, '{"a":' || REPEAT('{"x":[],"y":{},"z":[1,', n) || '"s"' || REPEAT(']}', n) || ',"b":2}' AS d
  FROM (VALUES (90), (499), (500)) AS v(n));
