-- ordered
-- A cart without items is padded, and so is its retraction.
CREATE TABLE carts (id INT, items STRING, total DECIMAL(8, 2), status STRING, updated BIGINT, meta STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/carts.debezium.json', 'format' = 'debezium-json');
SELECT id, COALESCE(word, '(empty)'), total / NULLIF(length, 0) FROM carts LEFT JOIN LATERAL TABLE(SplitFunction(items)) ON TRUE WHERE id = 2;
