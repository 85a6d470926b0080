-- A value is computed only for the rows that pass. The first column numbers the query.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE o (id INT, colour STRING, total INT, parts INT, code STRING, weight DOUBLE, placed TIMESTAMP(3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/orders.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, parts, (id + total) / parts FROM o WHERE parts <> 0;
SELECT 2, id, CAST(code AS INT) + total FROM o WHERE id IN (1, 4);
SELECT 3, COUNT(*), SUM(total) / MIN(ABS(parts)) FROM o GROUP BY colour HAVING COUNT(*) < 3;
SELECT 4, id, CASE WHEN parts = 0 THEN FALSE WHEN total / parts > 1 THEN TRUE ELSE FALSE END FROM o;
SELECT 5, id, CASE WHEN parts = 0 THEN 'none' WHEN total / parts > 2 THEN 'big' ELSE 'small' END = 'big' FROM o;
SELECT 6, id FROM o WHERE parts > 0 AND INSTR('aaaa', 'a', 1, parts) > 1;
SELECT 7, id FROM o WHERE REGEXP(code, '^[0-9]+$') AND CAST(code AS INT) > 10;
SELECT 8, id FROM (SELECT * FROM o WHERE REGEXP(code, '^[0-9]+$')) WHERE CAST(code AS INT) > 10;
SELECT 9, id FROM (SELECT id, CAST(code AS INT) AS n FROM o WHERE code SIMILAR TO '[0-9]+') WHERE n < 10;
SELECT 10, a.id, b.id FROM o a JOIN o b ON CASE WHEN a.parts <> 0 THEN 12 / a.parts END > b.total;
