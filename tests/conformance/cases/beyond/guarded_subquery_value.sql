-- A guard holds for the value before a subquery too. Flink computes that value for every row, and fails on most of these.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE o (id INT, colour STRING, total INT, parts INT, code STRING, weight DOUBLE, placed TIMESTAMP(3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/orders.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, id FROM o WHERE CASE WHEN parts <> 0 THEN 12 / parts IN (SELECT total FROM o WHERE id < 4) ELSE FALSE END;
SELECT 2, id, CASE WHEN parts <> 0 THEN 12 / parts IN (SELECT total FROM o WHERE id < 4) END FROM o;
SELECT 3, id FROM o WHERE parts = 0 OR 12 / parts IN (SELECT total FROM o WHERE id < 4);
SELECT 4, id FROM o WHERE parts <> 0 AND 12 / parts NOT IN (SELECT total FROM o WHERE id < 4);
SELECT 5, id, CASE WHEN parts = 0 THEN 'none' WHEN 12 / parts IN (SELECT total FROM o WHERE id < 4) THEN 'in' ELSE 'out' END FROM o;
SELECT 6, id, CASE parts WHEN 0 THEN TRUE ELSE 12 / parts NOT IN (SELECT total FROM o WHERE id < 4) END FROM o;
SELECT 7, id, parts <> 0 AND 12 / parts IN (SELECT total FROM o WHERE id < 4) FROM o;
SELECT 8, id FROM o WHERE id = 3 OR (parts <> 0 AND 12 / parts > 3 AND 24 / parts NOT IN (SELECT total FROM o WHERE id < 4));
SELECT 9, id FROM o WHERE parts = 0 OR 12 / parts >= ALL (SELECT total FROM o WHERE id < 4);
SELECT 10, id FROM o WHERE parts = 0 OR 12 / parts IN (SELECT c.total FROM o c WHERE c.colour = o.colour);
SELECT 11, id FROM o WHERE id IN (SELECT parts FROM o) OR parts = 0 OR 12 / parts IN (SELECT total FROM o WHERE id < 4);
SELECT 12, id, IF(code IN ('n/a', 'x1'), FALSE, CAST(code AS INT) - 3 IN (SELECT total FROM o WHERE id < 4)) FROM o;
SELECT 13, a.id, b.id FROM o a JOIN o b ON a.id = b.parts WHERE b.parts = 0 OR 12 / b.parts IN (SELECT total FROM o WHERE id < 4);
