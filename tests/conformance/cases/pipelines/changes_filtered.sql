-- ordered
-- A row that enters or leaves a filter is one half of an update.
CREATE TABLE carts (id INT, items STRING, total DECIMAL(8, 2), status STRING, updated BIGINT, meta STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/carts.debezium.json', 'format' = 'debezium-json');
SELECT id, status, total * 1.2 FROM carts WHERE status <> 'new' AND total BETWEEN 1 AND 30;
