-- One label for each unit of an order's first line.
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
SELECT id, item, PRINTF('%d of %d', nth, lines[1].qty), lines[1].price / lines[1].qty
FROM orders, LATERAL TABLE(RepeatItem(ROW(lines[1].sku, lines[1].qty))) WHERE nth <= 2;
