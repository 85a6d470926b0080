-- GROUPING and GROUPING_ID tell subtotals from NULL keys.
SET 'execution.runtime-mode' = 'batch';
SELECT a, b, GROUPING(a), GROUPING(a, b), GROUPING_ID(b, a), SUM(n)
FROM (VALUES (1, 'x', 10), (1, CAST(NULL AS STRING), 20), (2, 'x', 30)) AS v(a, b, n) GROUP BY CUBE (a, b);
