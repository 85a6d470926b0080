-- Revenue for each customer, with orders that match none.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
CREATE TABLE customers (id BIGINT, name STRING, email STRING, phone STRING, country STRING, born DATE) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/customers.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT COALESCE(INITCAP(name), 'unknown'), COUNT(DISTINCT o.id), CAST(SUM(qty * price) AS DOUBLE), MIN(placed)
FROM orders o LEFT JOIN UNNEST(lines) AS l(sku, qty, price, discount) ON TRUE LEFT JOIN customers c ON o.customer = c.id
GROUP BY name;
