-- Run by MySQL: the source, with some rows, and the sink.
CREATE TABLE products (id INT PRIMARY KEY, code VARCHAR(20) DEFAULT '') DEFAULT CHARSET = utf8;
CREATE TABLE parts (id INT PRIMARY KEY, code VARCHAR(20), family VARCHAR(20), size VARCHAR(20)) DEFAULT CHARSET = utf8;
INSERT INTO products VALUES (1, 'lamp-10'), (2, 'desk-20'), (3, 'sofa-30');
