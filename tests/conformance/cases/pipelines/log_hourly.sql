-- ordered
-- Requests for each hour, under an alias that hides the column.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE access (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/access.log', 'format' = 'raw');
CREATE TEMPORARY VIEW requests AS
SELECT SPLIT_INDEX(line, ' ', 0) AS ip, TO_TIMESTAMP(SUBSTRING(SPLIT_INDEX(line, ' ', 3), 2), 'dd/MMM/yyyy:HH:mm:ss') AS ts,
  SPLIT_INDEX(line, ' ', 6) AS url, CAST(SPLIT_INDEX(line, ' ', 8) AS INT) AS status, TRY_CAST(SPLIT_INDEX(line, ' ', 9) AS INT) AS size
FROM access WHERE REGEXP(line, '^\d+(\.\d+){3} ');
SELECT DATE_FORMAT(ts, 'yyyy-MM-dd HH:00') AS ts, COUNT(*) AS hits, MAX(size) AS size
FROM requests GROUP BY DATE_FORMAT(ts, 'yyyy-MM-dd HH:00') ORDER BY hits DESC, ts;
