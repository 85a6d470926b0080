-- The pairs as a map.
CREATE TABLE app (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/app.log', 'format' = 'raw');
SELECT pairs['table'], CARDINALITY(pairs), ARRAY_SORT(MAP_KEYS(pairs)), pairs['rows'] IS NULL
FROM (SELECT STR_TO_MAP(SPLIT_INDEX(line, ' - ', 1), '\s+', '=') AS pairs FROM app);
