-- A NULL element of a ROW type is a row of NULLs. Flink 2.3 drops it (FLINK-40658).
CREATE TEMPORARY VIEW t AS SELECT ARRAY[ROW(1, 2), CAST(NULL AS ROW<a INT, b INT>), ROW(3, 4)] AS xs;
SELECT a, b, o FROM t, UNNEST(xs) WITH ORDINALITY AS u(a, b, o);
SELECT a, b FROM t, UNNEST(xs) AS u(a, b);
SELECT COUNT(*) FROM t LEFT JOIN UNNEST(xs) AS u(a, b) ON TRUE;
