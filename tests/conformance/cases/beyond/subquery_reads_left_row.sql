-- A LATERAL subquery may read the left row anywhere. Flink leaves a correlation variable in its plan.
CREATE TEMPORARY VIEW t AS SELECT * FROM (VALUES
  (1, ARRAY[1, 2, 2], ARRAY['a']),
  (2, CAST(NULL AS ARRAY<INT>), ARRAY['b', 'c']),
  (3, ARRAY[3], CAST(NULL AS ARRAY<STRING>))) AS v(id, xs, ys);
SELECT id, d FROM t, LATERAL (SELECT e * 2 + t.id AS d FROM UNNEST(xs) AS u(e) WHERE e > t.id) AS s;
SELECT id, e, y FROM t JOIN LATERAL (SELECT * FROM UNNEST(t.xs) AS a(e), UNNEST(t.ys) AS b(y)) AS s ON e > id;
SELECT id, w FROM t, LATERAL (SELECT UPPER(word) AS w FROM TABLE(SplitFunction(t.ys[1]))) AS s;
SELECT id, marker, d FROM t LEFT JOIN LATERAL (SELECT 1 AS marker, e + t.id AS d FROM UNNEST(t.xs) AS u(e)) AS s ON d = 3;
