-- Several lists on one value, with columns and NULL in them. The first column numbers the query.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE o (id INT, colour STRING, total INT, parts INT, code STRING, weight DOUBLE, placed TIMESTAMP(3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/orders.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, id FROM o WHERE parts IN (1, 2, 4) AND parts IN (id, total);
SELECT 2, id FROM o WHERE parts IN (0, 1, 2, 4) AND parts NOT IN (id, total);
SELECT 3, id FROM o WHERE parts NOT IN (1, 2) OR parts NOT IN (3, 4);
SELECT 4, id FROM (SELECT * FROM o WHERE parts IN (0, 1, 2, 4)) WHERE parts NOT IN (1, 7, 8, CAST(NULL AS INT));
SELECT 5, id, parts IN (1, 2, 3, 4) AND parts IN (5, 6, 7, 8), parts IN (1, 4) AND parts NOT IN (1, 4) FROM o;
SELECT 6, id, CASE parts WHEN 0, 1 THEN 'few' WHEN 2, 3, 4 THEN 'some' ELSE 'odd' END FROM o;
SELECT 7, id, MAP['a', 1, 'b', id] = MAP['b', id, 'a', 1] FROM o WHERE id < 3;
SELECT 8, id FROM (SELECT id, parts IN (1, 2) AS x, parts = 3 OR parts = 4 AS y FROM o) WHERE NOT (x AND y);
SELECT 9, id FROM o WHERE 1 = 0 OR parts NOT IN (1, 2, 5, 6) OR parts NOT IN (3, 4, 7, 8);
SELECT 10, id, (parts = 1 OR parts = 2) AND (parts = 3 OR parts = 4) FROM o;
