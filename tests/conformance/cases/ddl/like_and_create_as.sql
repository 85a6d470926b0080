-- ordered
-- LIKE copies columns and options; AS takes its columns from a query, and fills the table.
CREATE TABLE lines (id INT, s STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/lines.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
CREATE TABLE loud (up AS UPPER(s)) WITH ('csv.null-literal' = 'c') LIKE lines (OVERWRITING OPTIONS);
SELECT * FROM loud WHERE id IN (2, 3);
CREATE TABLE shown WITH ('connector' = 'print') LIKE loud (EXCLUDING ALL);
INSERT INTO shown VALUES (7, 'x');
CREATE TABLE words WITH ('connector' = 'print', 'print-identifier' = 'words')
AS SELECT id, word FROM lines, LATERAL TABLE(SplitFunction(s)) WHERE id = 1;
