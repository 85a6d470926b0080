-- A new nested shape, as a row and as text.
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
SELECT CAST(ROW(id, ship.city, ARRAY[status]) AS ROW<id BIGINT, city STRING, states ARRAY<STRING>>), CAST(lines AS STRING),
  JSON_STRING(lines[1]) FROM orders;
