-- Values are cut, rounded or lost to fit the sink's columns, and rows with NULL for NOT NULL can be dropped.
CREATE TABLE lines (id INT, s STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/lines.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
CREATE TABLE p (id INT NOT NULL, s VARCHAR(2), x DECIMAL(4, 1)) WITH ('connector' = 'print');
SET 'table.exec.sink.not-null-enforcer' = 'DROP';
INSERT INTO p SELECT NULLIF(id, 2), s, id * 400.25 FROM lines WHERE id < 4;
