-- The functions of arrays and maps, with NULL elements. The first column numbers the query.
CREATE TABLE collections (k INT, a ARRAY<INT>, m MAP<STRING, INT>, n INT, r ROW<x INT, y ROW<z STRING>>) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/collections.json', 'format' = 'json');
SELECT 1, k, ARRAY_APPEND(a, n), ARRAY_PREPEND(a, n), ARRAY_CONTAINS(a, n), ARRAY_CONTAINS(a, 7) FROM collections;
SELECT 2, k, ARRAY_DISTINCT(a), ARRAY_POSITION(a, n), ARRAY_POSITION(a, 7), ARRAY_REMOVE(a, 3) FROM collections;
SELECT 3, k, ARRAY_REMOVE(a, CAST(NULL AS INT)), ARRAY_REVERSE(a), ARRAY_SLICE(a, 2), ARRAY_SLICE(a, 0, 2) FROM collections;
SELECT 4, k, ARRAY_SLICE(a, -3, -2), ARRAY_SLICE(a, -9, 0), ARRAY_SLICE(a, 3, 2), ARRAY_SLICE(a, 1, -9) FROM collections;
SELECT 5, k, ARRAY_SORT(a), ARRAY_SORT(a, FALSE), ARRAY_SORT(a, TRUE, FALSE), ARRAY_UNION(a, ARRAY[1, 9]) FROM collections;
SELECT 6, k, ARRAY_CONCAT(a, ARRAY[9], a), ARRAY_EXCEPT(a, ARRAY[3]), ARRAY_INTERSECT(a, ARRAY[3, n]) FROM collections;
SELECT 7, k, ARRAY_INTERSECT(a, a), ARRAY_MAX(a), ARRAY_MIN(a), ARRAY_JOIN(CAST(a AS ARRAY<STRING>), '-') FROM collections;
SELECT 8, k, ARRAY_JOIN(CAST(a AS ARRAY<STRING>), '-', '?'), MAP_KEYS(m), MAP_VALUES(m), MAP_ENTRIES(m) FROM collections;
SELECT 9, k, MAP_FROM_ARRAYS(ARRAY['z', 'a'], ARRAY[k, n]), MAP_UNION(m, MAP['a', 9, 'q', 8]) FROM collections;
