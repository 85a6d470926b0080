-- ordered
-- SHOW lists names in order, and DESCRIBE gives a row for each column.
CREATE TABLE p (id INT, s VARCHAR(2) COMMENT 'short', m STRING METADATA FROM 'file.name' VIRTUAL,
  PRIMARY KEY (id) NOT ENFORCED) WITH ('connector' = 'filesystem', 'path' = 'data/lines.csv', 'format' = 'csv');
CREATE TEMPORARY VIEW v AS SELECT id, id + 1, s AS t FROM p;
CREATE TABLE a_b (x DECIMAL(5, 2), y ARRAY<STRING>);
SHOW TABLES;
SHOW VIEWS;
SHOW TABLES LIKE '_\_%';
SHOW TABLES NOT LIKE 'p';
SHOW CATALOGS;
SHOW CURRENT DATABASE;
DESCRIBE p;
SHOW COLUMNS FROM a_b;
