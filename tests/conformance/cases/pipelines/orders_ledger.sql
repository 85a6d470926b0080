-- Amounts of different types in one column, and into a sink.
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
CREATE TABLE ledger (id BIGINT, entry VARCHAR(20), amount DECIMAL(10, 1), doubled DOUBLE) WITH ('connector' = 'print');
INSERT INTO ledger SELECT id, entry, amount, amount * 2 FROM (
  SELECT id, 'fee' AS entry, 5 AS amount FROM orders WHERE status = 'shipped'
  UNION ALL SELECT id, sku, -qty * price FROM orders, UNNEST(lines) AS l(sku, qty, price, discount)
);
