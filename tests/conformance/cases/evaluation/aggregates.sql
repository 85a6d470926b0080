-- Aggregates at the edges of their arithmetic. The first column numbers the query.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE o (id INT, colour STRING, total INT, parts INT, code STRING, weight DOUBLE, placed TIMESTAMP(3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/orders.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, SUM((parts + total) * id), SUM(parts + total * id), SUM(-(id + total)), SUM(-id + total) FROM o;
SELECT 2, PERCENTILE(id, 0.95), PERCENTILE(total * 1000000, 0.35), PERCENTILE(weight, 1) FROM o;
SELECT 3, SUM(CAST(9E19 AS DECIMAL(38, 18)) + CAST(0 * id AS DECIMAL(1, 0))), SUM(CAST(total AS DECIMAL(38, 18))) FROM o;
SELECT 4, SUM(v) FROM (SELECT CAST('90000000000000000000' || REPEAT('0', 0 * id) AS DECIMAL(38, 18)) AS v FROM o WHERE id < 3);
SELECT 5, colour, MIN(1E0 / (0E0 * id)), MAX(-1E0 / (0E0 * id)), MAX(weight / weight), MIN(weight), MAX(CAST(weight AS FLOAT)) FROM o GROUP BY colour;
SELECT 6, LISTAGG(DISTINCT code), LISTAGG(DISTINCT colour, '/') FROM o;
SELECT 7, id, SUM(IF(id = 1, 1E17, 1E0)) OVER w, AVG(1E0 / weight) OVER w, LISTAGG(code) OVER w FROM o WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW);
SELECT 8, id, FIRST_VALUE(code) OVER (PARTITION BY colour), ROW_NUMBER() OVER (ORDER BY id DESC) FROM o;
SELECT 9, id, ROW_NUMBER() OVER (ORDER BY weight / weight, id) FROM o;
SELECT 10, id, SUM(total) OVER (PARTITION BY colour), FIRST_VALUE(code) OVER (PARTITION BY colour), MAX(id) OVER (PARTITION BY colour) FROM o;
SELECT 11, parts IN (1, 2), COUNT(*) FROM o GROUP BY ROLLUP (parts IN (1, 2));
