-- Conditions on a subquery have three values, wherever they stand. The first column numbers the query.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE o (id INT, colour STRING, total INT, parts INT, code STRING, weight DOUBLE, placed TIMESTAMP(3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/orders.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, id FROM o WHERE parts >= ALL (SELECT parts FROM o WHERE id < 3);
SELECT 2, id FROM o WHERE parts > SOME (SELECT parts FROM o WHERE id < 3);
SELECT 3, id FROM o WHERE parts = ANY (SELECT parts FROM o WHERE id < 3);
SELECT 4, id FROM o WHERE parts NOT IN (SELECT parts FROM o WHERE id IN (1, 3)) OR id = 2;
SELECT 5, id FROM o WHERE NOT (parts IN (SELECT total FROM o)) OR id = 4;
SELECT 6, id FROM o WHERE (parts IN (SELECT total FROM o)) IS NULL;
SELECT 7, id FROM o WHERE parts NOT IN (SELECT c.parts FROM o c WHERE c.colour = o.colour AND c.id < 4);
SELECT 8, id, parts IN (SELECT total FROM o), parts NOT IN (SELECT parts FROM o WHERE id > 2) FROM o;
SELECT 9, id, CASE WHEN EXISTS (SELECT * FROM o c WHERE c.total = o.parts) THEN 'yes' ELSE 'no' END FROM o;
SELECT 10, id, parts IN (SELECT total FROM o WHERE id > 9) FROM o;
SELECT 11, id FROM o WHERE 7 NOT IN (SELECT parts FROM o);
SELECT 12, id FROM o WHERE parts NOT IN (SELECT total FROM o);
SELECT 13, id FROM o WHERE EXISTS (SELECT COUNT(*) FROM o c WHERE c.id = o.parts);
SELECT 14, id FROM o WHERE EXISTS (SELECT COUNT(*) FROM o c WHERE c.colour = o.colour HAVING COUNT(*) > 1);
