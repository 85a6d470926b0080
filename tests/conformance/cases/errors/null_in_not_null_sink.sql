-- error: id NOT NULL
-- By default a NULL for a NOT NULL column fails the job.
CREATE TABLE lines (id INT, s STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/lines.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
CREATE TABLE p (id INT NOT NULL) WITH ('connector' = 'print');
INSERT INTO p SELECT NULLIF(id, 1) FROM lines;
