-- Making, reading, comparing and casting arrays, maps and rows. The first column numbers the query.
CREATE TABLE collections (k INT, a ARRAY<INT>, m MAP<STRING, INT>, n INT, r ROW<x INT, y ROW<z STRING>>) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/collections.json', 'format' = 'json');
SELECT 1, k, a[n], a[k], a[-k], m['a'], CARDINALITY(a), CARDINALITY(m), ELEMENT(ARRAY[k]), ARRAY[k, 1.5] FROM collections;
SELECT 2, k, ARRAY[k, NULL], ARRAY['a', 'bb'], MAP['z', k, 'a', 2.5, 'z', 3], ROW(k, 'a'), (k, 'a') FROM collections;
SELECT 3, k, ROW(k, 'a').`EXPR$1`, CAST(ROW(k, 'a') AS ROW<x BIGINT, y STRING>), CAST(ROW(k, n) AS STRING) FROM collections;
SELECT 4, k, CAST(a AS STRING), CAST(m AS STRING), CAST(a AS ARRAY<STRING>), CAST(m AS MAP<STRING, DOUBLE>) FROM collections;
SELECT 5, k, TRY_CAST(ARRAY['1', 'x'] AS ARRAY<INT>), a = ARRAY[5], a <> a, m = m, a < a FROM collections;
SELECT 6, k, CAST(ARRAY[TIMESTAMP '2024-01-01 00:00:00'] AS STRING), r.x, r.y.z, r.y, r.y IS NULL FROM collections;
SELECT 7, k, CAST(r AS STRING), CAST(r AS ROW<p DOUBLE, q ROW<u VARCHAR(2)>>), ARRAY[r, r][2].y.z FROM collections;
SELECT 8, k, ARRAY[a, ARRAY[k]][1][1], COALESCE(a, ARRAY[0]), CASE WHEN k > 1 THEN r END, JSON_STRING(r) FROM collections;
SELECT 9, k, JSON_STRING(m), m[CHR(96 + k)], r['x'] FROM collections;
