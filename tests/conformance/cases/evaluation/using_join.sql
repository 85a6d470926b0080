-- A shared column comes first in *, and has the value of whichever side has a row.
SET 'execution.runtime-mode' = 'batch';
CREATE TEMPORARY VIEW z AS SELECT * FROM (VALUES ('z1', 1, 10), ('z2', 2, 20)) AS v(s, k, j);
CREATE TEMPORARY VIEW b AS SELECT * FROM (VALUES (20, 'b2', 2), (30, 'b3', 3)) AS v(j, r, k);
CREATE TEMPORARY VIEW c AS SELECT * FROM (VALUES ('c3', CAST(3 AS BIGINT)), ('c4', CAST(4 AS BIGINT))) AS v(q, k);
SELECT * FROM z JOIN b USING (j, k);
SELECT * FROM z NATURAL JOIN b;
SELECT * FROM z LEFT JOIN b USING (k, j);
SELECT * FROM z RIGHT JOIN b USING (k, j);
SELECT * FROM z NATURAL FULL JOIN b;
SELECT k, z.k, b.k FROM z FULL JOIN b USING (k);
SELECT b.* FROM z LEFT JOIN b USING (k);
SELECT k, s, q FROM z FULL JOIN c USING (k);
SELECT k + 1, COUNT(*) FROM (SELECT k FROM z RIGHT JOIN b USING (k)) GROUP BY k;
