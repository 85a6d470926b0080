CREATE DATABASE in_snapshot;
USE in_snapshot;
CREATE TABLE t (k VARCHAR(9), n INT, s VARCHAR(9), PRIMARY KEY (k, n));
CREATE TABLE o LIKE t;
INSERT INTO t SELECT k, n, 'old'
FROM (SELECT 'a' k UNION SELECT 'B' UNION SELECT 'c' UNION SELECT 'D' UNION SELECT 'e' UNION SELECT 'F') letters,
     (SELECT 1 n UNION SELECT 2 UNION SELECT 3) numbers;

CREATE DATABASE in_binlog;
USE in_binlog;
CREATE TABLE t (
  id INT UNSIGNED PRIMARY KEY, s VARCHAR(9) CHARSET latin1, y YEAR, f FLOAT, d DOUBLE, n DECIMAL(5, 2), b BIT(3),
  dt DATE, tm TIME(3), ts DATETIME(6), instant TIMESTAMP(3) NULL, bin BINARY(2), e ENUM('x', 'y'), st SET('p', 'q'), j JSON
);
CREATE TABLE o LIKE t;
ALTER TABLE t ADD g POINT;
INSERT INTO t (id, s) VALUES (1, 'old'), (2, 'old'), (3, 'old');

CREATE DATABASE with_state;
USE with_state;
CREATE TABLE t (id INT PRIMARY KEY, word VARCHAR(9), score DOUBLE, price DECIMAL(5, 2), ts DATETIME(3), weight DOUBLE);
CREATE TABLE last_row (id INT, word VARCHAR(9) PRIMARY KEY, score DOUBLE, price DECIMAL(5, 2), ts DATETIME(3));
CREATE TABLE first_row LIKE last_row;
CREATE TABLE only_row (id INT PRIMARY KEY);
CREATE TABLE by_weight (weight FLOAT PRIMARY KEY, id INT);
INSERT INTO t VALUES
  (1, 'ab', 1.5, 1.25, '2024-03-01 09:00:00.100', 0.1), (2, 'AB', NULL, 2.5, '2024-03-02 09:00:00', 0.1),
  (3, 'cd', 3.5, 3.75, NULL, 0.3), (4, 'Ab', 4.5, NULL, '2024-03-04 09:00:00.400', 0.1);

CREATE DATABASE with_json;
USE with_json;
CREATE TABLE t (id INT PRIMARY KEY, j JSON);
CREATE TABLE by_text (id INT, j VARCHAR(20) PRIMARY KEY);
CREATE TABLE by_id_and_text (id INT, j VARCHAR(20), PRIMARY KEY (id, j));
INSERT INTO t VALUES (1, '[10.0]');
