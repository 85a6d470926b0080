-- A total for every order, also those without lines.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
SELECT id, COUNT(sku), COALESCE(SUM(qty * price), 0), AVG(price), SUM(qty * price) / SUM(qty), MAX(discount)
FROM orders LEFT JOIN UNNEST(lines) AS l(sku, qty, price, discount) ON TRUE GROUP BY id;
