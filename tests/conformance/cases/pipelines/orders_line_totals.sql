-- Money stays exact through discounts and tax.
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
SELECT id, sku, qty * price, qty * price * (1 - COALESCE(discount, 0)), ROUND(qty * price * (1 - IFNULL(discount, 0)) * 1.0825, 2)
FROM orders CROSS JOIN UNNEST(lines) AS l(sku, qty, price, discount);
