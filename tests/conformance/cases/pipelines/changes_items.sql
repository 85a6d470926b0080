-- ordered
-- Each change of a cart changes its items.
CREATE TABLE carts (id INT, items STRING, total DECIMAL(8, 2), status STRING, updated BIGINT, meta STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/carts.debezium.json', 'format' = 'debezium-json');
SELECT id, UPPER(product), CAST(num AS INT) * 2 FROM carts, LATERAL TABLE(SplitFunction(items)), LATERAL TABLE(SplitRowUdtf(word));
