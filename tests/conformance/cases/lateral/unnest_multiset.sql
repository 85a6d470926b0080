-- UNNEST of a MULTISET gives each element as often as it occurs, wherever the value has been.
SET 'execution.runtime-mode' = 'batch';
CREATE TEMPORARY VIEW c AS SELECT k, COLLECT(x) AS m, COLLECT(ROW(x, k)) AS r
FROM (VALUES (1, 'z'), (1, 'z'), (1, 'y'), (1, CAST(NULL AS STRING)), (2, CAST(NULL AS STRING))) AS v(k, x) GROUP BY k;
SELECT k, e FROM c, UNNEST(m) AS u(e);
SELECT k, u FROM c, UNNEST(m) AS u;
SELECT k, a, b FROM c, UNNEST(r) AS u(a, b);
SELECT k, o FROM c, UNNEST(m) WITH ORDINALITY AS u(e, o);
SELECT k, e FROM (SELECT k, CASE WHEN k = 1 THEN m END AS m FROM c UNION ALL SELECT k, m FROM c) AS d
LEFT JOIN UNNEST(m) AS u(e) ON TRUE;
SELECT k, e FROM (SELECT k, ARRAY[m] AS ms FROM c) AS d, UNNEST(ms) AS w(m), UNNEST(w.m) AS u(e);
SELECT k, e FROM (SELECT k, COALESCE(m, m) AS m FROM c) AS d, UNNEST(m) AS u(e);
SELECT k, m FROM c WHERE k = 2;
