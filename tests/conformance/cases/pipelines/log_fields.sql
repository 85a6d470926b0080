-- Fields of an access log; a broken line gives NULLs.
CREATE TABLE access (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/access.log', 'format' = 'raw');
SELECT SPLIT_INDEX(line, ' ', 0), NULLIF(SPLIT_INDEX(line, ' ', 2), '-'), REGEXP_EXTRACT(line, '"(\w+) (\S+) HTTP/([\d.]+)"', 2),
  TRY_CAST(REGEXP_EXTRACT(line, '" (\d{3}) ', 1) AS INT), COALESCE(TRY_CAST(SPLIT_INDEX(line, ' ', 9) AS BIGINT), 0)
FROM access;
