-- ordered
-- A bare call, TABLE as a query, VALUES without parentheses, and FETCH.
CREATE TABLE lines (id INT, s STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/lines.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT * FROM SplitFunction('a,b');
CREATE VIEW firsts AS SELECT * FROM lines FETCH FIRST 1 ROWS ONLY;
TABLE firsts;
VALUES 1 + (2 * 3);
SELECT x FROM (VALUES 'a', 'b') AS v(x) WHERE x > 'a';
SELECT id, id, id + 1, `EXPR$1` FROM firsts, (VALUES (7, 8));
