-- The share of failed requests for each client.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE access (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/access.log', 'format' = 'raw');
CREATE TEMPORARY VIEW requests AS
SELECT SPLIT_INDEX(line, ' ', 0) AS ip, TO_TIMESTAMP(SUBSTRING(SPLIT_INDEX(line, ' ', 3), 2), 'dd/MMM/yyyy:HH:mm:ss') AS ts,
  SPLIT_INDEX(line, ' ', 6) AS url, CAST(SPLIT_INDEX(line, ' ', 8) AS INT) AS status, TRY_CAST(SPLIT_INDEX(line, ' ', 9) AS INT) AS size
FROM access WHERE REGEXP(line, '^\d+(\.\d+){3} ');
SELECT ip, COUNT(*) FILTER (WHERE status >= 400), 100.0 * SUM(IF(status >= 400, 1, 0)) / COUNT(*),
  CAST(SUM(CASE WHEN status >= 400 THEN 1 ELSE 0 END) AS DOUBLE) / COUNT(*)
FROM requests GROUP BY ip HAVING COUNT(*) > 1 OR MAX(status) = 404;
