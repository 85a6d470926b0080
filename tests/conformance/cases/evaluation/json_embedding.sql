-- JSON that a call has built is not quoted, whatever the depth of its arguments and the clause that it is in.
CREATE TEMPORARY VIEW t AS SELECT * FROM (VALUES (1), (2)) AS v(k);
SELECT JSON_OBJECT('o' VALUE j21), JSON_OBJECT('o' VALUE j22), JSON_OBJECT('o' VALUE j23), JSON_OBJECT('o' VALUE j24), JSON_OBJECT('o' VALUE j25)
FROM (SELECT
  JSON_OBJECT('a' VALUE k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k) AS j21,
  JSON_OBJECT('a' VALUE k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k) AS j22,
  JSON_OBJECT('a' VALUE k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k) AS j23,
  JSON_OBJECT('a' VALUE k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k) AS j24,
  JSON_OBJECT('a' VALUE k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k+k) AS j25
  FROM t);
SELECT JSON_ARRAY(j) || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' || '.' FROM (SELECT JSON_OBJECT('a' VALUE k) AS j FROM t);
SELECT 'where', k FROM t WHERE JSON_OBJECT('o' VALUE JSON_OBJECT('a' VALUE k)) = '{"o":{"a":1}}';
SELECT 'where column', k FROM (SELECT k, JSON_OBJECT('a' VALUE k) AS j FROM t) WHERE JSON_ARRAY(j) = '[{"a":1}]';
SELECT 'lateral', word FROM t, LATERAL TABLE(SplitFunction(JSON_ARRAY(JSON_OBJECT('a' VALUE k))));
SELECT 'values', j FROM (VALUES (JSON_ARRAY(JSON_OBJECT('a' VALUE 1)))) AS v(j);
SET 'execution.runtime-mode' = 'batch';
SELECT 'on', t.k FROM t JOIN (VALUES ('[{"a":2}]'), ('x')) AS u(s) ON JSON_ARRAY(JSON_OBJECT('a' VALUE k)) = s;
SELECT 'window', MAX(JSON_ARRAY(j)) OVER (PARTITION BY k) FROM (SELECT k, JSON_OBJECT('a' VALUE k) AS j FROM t);
