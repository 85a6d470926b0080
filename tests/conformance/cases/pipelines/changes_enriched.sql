-- ordered
-- Dates and JSON from each change, into a sink.
CREATE TABLE carts (id INT, items STRING, total DECIMAL(8, 2), status STRING, updated BIGINT, meta STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/carts.debezium.json', 'format' = 'debezium-json');
CREATE TABLE sink (id BIGINT, dt STRING, via STRING, cents BIGINT) WITH ('connector' = 'print');
INSERT INTO sink SELECT id, DATE_FORMAT(TO_TIMESTAMP_LTZ(updated, 3), 'yyyyMMdd'), IFNULL(JSON_VALUE(meta, '$.via'), 'shop'),
  CAST(total * 100 AS INT) FROM carts;
