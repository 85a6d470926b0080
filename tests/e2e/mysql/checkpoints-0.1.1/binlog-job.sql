SET 'pipeline.name' = 'every type';
SET 'pipeline.global-job-parameters' = 'path:c\é "x",limit:3';
CREATE TABLE src (
  id BIGINT, s VARCHAR(9), y SMALLINT, f FLOAT, d DOUBLE, n DECIMAL(5, 2), b TINYINT, dt DATE, tm TIME(3), ts TIMESTAMP(6),
  instant TIMESTAMP(3), bin BINARY(2), e CHAR(1), st STRING, j STRING,
  g STRING, absent ARRAY<STRING>, database_name STRING METADATA VIRTUAL, origin STRING METADATA FROM 'table_name' VIRTUAL,
  op_ts TIMESTAMP_LTZ(3) METADATA VIRTUAL, row_kind STRING METADATA VIRTUAL,
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'mysql-cdc', 'hostname' = '127.0.0.1', 'port' = '23306', 'username' = 'root', 'password' = 's3cret-pw',
  'database-name' = 'in_binlog', 'table-name' = 't'
);
CREATE TABLE o (
  id BIGINT, s VARCHAR(9), y SMALLINT, f FLOAT, d DOUBLE, n DECIMAL(5, 2), b TINYINT, dt DATE, tm TIME(3), ts TIMESTAMP(6),
  instant TIMESTAMP(3), bin BINARY(2), e CHAR(1), st STRING, j STRING,
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'jdbc', 'url' = 'jdbc:mysql://127.0.0.1:23306/in_binlog', 'username' = 'root', 'password' = 's3cret-pw',
  'table-name' = 'o', 'sink.buffer-flush.max-rows' = '1'
);
INSERT INTO o SELECT id, s, y, f, d, n, b, dt, tm, ts, instant, bin, e, st, j FROM src;
