SET 'execution.checkpointing.interval' = '1 ms';
CREATE TABLE src (k STRING, n INT, s STRING, PRIMARY KEY (k, n) NOT ENFORCED) WITH (
  'connector' = 'mysql-cdc', 'hostname' = '127.0.0.1', 'port' = '23306', 'username' = 'root', 'password' = 's3cret-pw',
  'database-name' = 'in_snapshot', 'table-name' = 't', 'scan.incremental.snapshot.chunk.size' = '4'
);
CREATE TABLE o (k STRING, n INT, s STRING, PRIMARY KEY (k, n) NOT ENFORCED) WITH (
  'connector' = 'jdbc', 'url' = 'jdbc:mysql://127.0.0.1:23306/in_snapshot', 'username' = 'root', 'password' = 's3cret-pw',
  'table-name' = 'o', 'sink.buffer-flush.max-rows' = '1'
);
INSERT INTO o SELECT * FROM src;
