CREATE TABLE src (
  id INT, word STRING, score DOUBLE, price DECIMAL(5, 2), ts TIMESTAMP(3), PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'mysql-cdc', 'hostname' = '127.0.0.1', 'port' = '23306', 'username' = 'root', 'password' = 's3cret-pw',
  'database-name' = 'with_state', 'table-name' = 't'
);
CREATE TABLE last_row (
  id INT, word STRING, score DOUBLE, price DECIMAL(5, 2), ts TIMESTAMP(3), PRIMARY KEY (word) NOT ENFORCED
) WITH (
  'connector' = 'jdbc', 'url' = 'jdbc:mysql://127.0.0.1:23306/with_state', 'username' = 'root', 'password' = 's3cret-pw',
  'table-name' = 'last_row', 'sink.buffer-flush.max-rows' = '1'
);
CREATE TABLE first_row (
  id INT, word STRING, score DOUBLE, price DECIMAL(5, 2), ts TIMESTAMP(3), PRIMARY KEY (word) NOT ENFORCED
) WITH (
  'connector' = 'jdbc', 'url' = 'jdbc:mysql://127.0.0.1:23306/with_state', 'username' = 'root', 'password' = 's3cret-pw',
  'table-name' = 'first_row', 'sink.buffer-flush.max-rows' = '1'
);
CREATE TABLE only_row (id INT, PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'jdbc', 'url' = 'jdbc:mysql://127.0.0.1:23306/with_state', 'username' = 'root', 'password' = 's3cret-pw',
  'table-name' = 'only_row', 'sink.buffer-flush.max-rows' = '1'
);
EXECUTE STATEMENT SET BEGIN
  INSERT INTO last_row SELECT * FROM src ON CONFLICT DO DEDUPLICATE;
  INSERT INTO first_row SELECT * FROM src ON CONFLICT DO NOTHING;
  INSERT INTO only_row SELECT id FROM src ON CONFLICT DO ERROR;
END;
