-- A pause of more than half an hour starts a new session.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE access (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/access.log', 'format' = 'raw');
CREATE TEMPORARY VIEW requests AS
SELECT SPLIT_INDEX(line, ' ', 0) AS ip, TO_TIMESTAMP(SUBSTRING(SPLIT_INDEX(line, ' ', 3), 2), 'dd/MMM/yyyy:HH:mm:ss') AS ts,
  SPLIT_INDEX(line, ' ', 6) AS url, CAST(SPLIT_INDEX(line, ' ', 8) AS INT) AS status, TRY_CAST(SPLIT_INDEX(line, ' ', 9) AS INT) AS size
FROM access WHERE REGEXP(line, '^\d+(\.\d+){3} ');
SELECT ip, ts, SUM(starts) OVER (PARTITION BY ip ORDER BY ts)
FROM (
  SELECT ip, ts, CASE WHEN TIMESTAMPDIFF(MINUTE, LAG(ts) OVER (PARTITION BY ip ORDER BY ts), ts) <= 30 THEN 0 ELSE 1 END AS starts
  FROM requests
);
