-- Lines that cost more than the average line.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
CREATE TEMPORARY VIEW items AS SELECT id, sku, price FROM orders, UNNEST(lines) AS l(sku, qty, price, discount);
SELECT id, sku, price - (SELECT AVG(price) FROM items) FROM items WHERE price > (SELECT AVG(price) / 2 FROM items);
SELECT id FROM orders WHERE id NOT IN (SELECT id FROM items WHERE price * 2 > 24);
