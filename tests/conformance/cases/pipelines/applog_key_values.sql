-- Pairs of key and value, typed where they can be.
CREATE TABLE app (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/app.log', 'format' = 'raw');
SELECT k, v, TRY_CAST(v AS DECIMAL(8, 2)), TRY_CAST(TRIM(TRAILING 'ms' FROM v) AS INT)
FROM app, LATERAL TABLE(Tokenize(SPLIT_INDEX(line, ' - ', 1))), LATERAL TABLE(Parts(token))
WHERE v IS NOT NULL AND k NOT IN ('card', 'user');
