-- USING and NATURAL compare the shared columns. Flink leaves a correlation variable in its plan.
CREATE TEMPORARY VIEW t AS SELECT * FROM (VALUES
  (1, ARRAY[1, 2, 2], ARRAY['a']),
  (2, CAST(NULL AS ARRAY<INT>), ARRAY['b', 'c']),
  (3, ARRAY[3], CAST(NULL AS ARRAY<STRING>))) AS v(id, xs, ys);
SELECT * FROM t NATURAL JOIN UNNEST(t.xs) AS u(id);
SELECT id, u.id FROM t LEFT JOIN UNNEST(t.xs) AS u(id) USING (id);
SELECT id FROM t JOIN LATERAL TABLE(Series(2, id)) AS f(id) USING (id);
