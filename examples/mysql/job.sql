-- Keeps `parts` equal to `products` with each code split at its dash.
CREATE TEMPORARY SYSTEM FUNCTION SplitCode AS 'demos.UDTF.SplitRowUdtf';

CREATE TABLE products (
  id INT,
  code STRING,
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'mysql-cdc',
  'hostname' = '127.0.0.1',
  'port' = '${env:DB_PORT}',
  'username' = 'root',
  'password' = '${env:DB_PASSWORD}',
  'database-name' = 'shop',
  'table-name' = 'products'
);

CREATE TABLE parts (
  id INT,
  code VARCHAR,
  family VARCHAR,
  size VARCHAR,
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'jdbc',
  'url' = 'jdbc:mysql://127.0.0.1:${env:DB_PORT}/shop?rewriteBatchedStatements=true&serverTimezone=Asia/Shanghai',
  'table-name' = 'parts',
  'username' = 'root',
  'password' = '${env:DB_PASSWORD}',
  'sink.buffer-flush.max-rows' = '200',
  'sink.buffer-flush.interval' = '2s'
);

INSERT INTO parts
SELECT P.id, P.code, T.family, T.size
FROM products AS P, LATERAL TABLE(SplitCode(code)) AS T(family, size);
