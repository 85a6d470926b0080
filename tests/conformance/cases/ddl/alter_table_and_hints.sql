-- ordered
-- A hint changes an option for one use, and ALTER for all later ones.
CREATE TABLE lines (id INT, s STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/lines.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT l.s FROM lines /*+ OPTIONS('csv.null-literal' = 'c') */ AS l WHERE id = 2;
SELECT s FROM lines WHERE id = 2;
ALTER TABLE lines RESET ('csv.null-literal');
ALTER TABLE lines RENAME TO renamed;
SELECT s FROM renamed WHERE id = 3;
CREATE TABLE p (a INT) WITH ('connector' = 'print');
INSERT INTO p /*+ OPTIONS('print-identifier' = 'hinted') */ VALUES (1);
