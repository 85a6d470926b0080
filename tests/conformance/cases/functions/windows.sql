-- Each window function. The first column numbers the query.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE texts (k INT, s STRING, n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/texts.json', 'format' = 'json');
SELECT 1, k, ROW_NUMBER() OVER (ORDER BY n, k), RANK() OVER (ORDER BY k / 2), DENSE_RANK() OVER (ORDER BY k / 2) FROM texts;
SELECT 2, k, PERCENT_RANK() OVER (ORDER BY k / 2), NTILE(4) OVER (ORDER BY k) FROM texts;
SELECT 3, k, LAG(n) OVER (ORDER BY k), LEAD(s) OVER (ORDER BY k), LAG(k, 2, 0) OVER (ORDER BY k) FROM texts;
SELECT 4, k, FIRST_VALUE(n) OVER (ORDER BY n, k), LAST_VALUE(n) OVER (ORDER BY k), SUM(n) OVER (ORDER BY k / 2) FROM texts;
SELECT 5, k, AVG(n) OVER (ORDER BY k ROWS BETWEEN 1 PRECEDING AND CURRENT ROW), COUNT(*) OVER () FROM texts;
SELECT 6, k, MAX(s) OVER (PARTITION BY MOD(k, 2)) FROM texts;
SELECT 7, k, CUME_DIST() OVER (ORDER BY k / 2) FROM texts;
