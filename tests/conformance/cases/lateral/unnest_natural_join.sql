-- Without a shared column, NATURAL JOIN is a cross join.
CREATE TEMPORARY VIEW t AS SELECT * FROM (VALUES
  (1, ARRAY[1, 2, 2], ARRAY['a']),
  (2, CAST(NULL AS ARRAY<INT>), ARRAY['b', 'c']),
  (3, ARRAY[3], CAST(NULL AS ARRAY<STRING>))) AS v(id, xs, ys);
SELECT * FROM t NATURAL JOIN UNNEST(t.xs) AS u(e);
