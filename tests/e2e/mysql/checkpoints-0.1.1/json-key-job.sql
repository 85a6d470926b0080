CREATE TABLE src (id INT, j STRING, PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'mysql-cdc', 'hostname' = '127.0.0.1', 'port' = '23306', 'username' = 'root', 'password' = 's3cret-pw',
  'database-name' = 'with_json', 'table-name' = 't'
);
CREATE TABLE by_id_and_text (id INT, j STRING, PRIMARY KEY (id, j) NOT ENFORCED) WITH (
  'connector' = 'jdbc', 'url' = 'jdbc:mysql://127.0.0.1:23306/with_json', 'username' = 'root', 'password' = 's3cret-pw',
  'table-name' = 'by_id_and_text', 'sink.buffer-flush.max-rows' = '1'
);
INSERT INTO by_id_and_text SELECT * FROM src;
