CREATE TABLE src (id INT, weight DOUBLE, PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'mysql-cdc', 'hostname' = '127.0.0.1', 'port' = '23306', 'username' = 'root', 'password' = 's3cret-pw',
  'database-name' = 'with_state', 'table-name' = 't'
);
CREATE TABLE by_weight (weight DOUBLE, id INT, PRIMARY KEY (weight) NOT ENFORCED) WITH (
  'connector' = 'jdbc', 'url' = 'jdbc:mysql://127.0.0.1:23306/with_state', 'username' = 'root', 'password' = 's3cret-pw',
  'table-name' = 'by_weight', 'sink.buffer-flush.max-rows' = '1'
);
INSERT INTO by_weight SELECT weight, id FROM src;
