-- Running and moving sums of units.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
SELECT id, sku, SUM(qty) OVER w, AVG(qty) OVER (ORDER BY id, sku ROWS BETWEEN 1 PRECEDING AND CURRENT ROW), FIRST_VALUE(discount) OVER w
FROM orders, UNNEST(lines) AS l(sku, qty, price, discount) WINDOW w AS (ORDER BY id, sku);
