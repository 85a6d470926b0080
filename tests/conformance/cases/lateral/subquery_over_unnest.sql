-- A LATERAL subquery that filters and projects the rows of a call.
CREATE TEMPORARY VIEW t AS SELECT * FROM (VALUES
  (1, ARRAY[1, 2, 2], ARRAY['a']),
  (2, CAST(NULL AS ARRAY<INT>), ARRAY['b', 'c']),
  (3, ARRAY[3], CAST(NULL AS ARRAY<STRING>))) AS v(id, xs, ys);
SELECT id, e FROM t, LATERAL (SELECT e FROM UNNEST(t.xs) AS u(e));
SELECT * FROM t, LATERAL (SELECT * FROM UNNEST(t.xs) AS u(e)) AS u;
SELECT id, s.d FROM t LEFT JOIN LATERAL (SELECT COALESCE(e, 0) AS d FROM UNNEST(t.xs) AS u(e) WHERE e > 1) AS s ON TRUE;
