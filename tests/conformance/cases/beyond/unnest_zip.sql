-- UNNEST of several collections zips them and pads with NULL. Flink fails on it.
CREATE TEMPORARY VIEW t AS SELECT * FROM (VALUES
  (1, ARRAY[1, 2, 2], ARRAY['a']),
  (2, CAST(NULL AS ARRAY<INT>), ARRAY['b', 'c']),
  (3, ARRAY[3], CAST(NULL AS ARRAY<STRING>))) AS v(id, xs, ys);
SELECT id, x, y, o FROM t, UNNEST(xs, ys) WITH ORDINALITY AS u(x, y, o);
SELECT * FROM UNNEST(ARRAY[ROW(1, 'p')], MAP['k', 7], ARRAY[TRUE, FALSE]);
