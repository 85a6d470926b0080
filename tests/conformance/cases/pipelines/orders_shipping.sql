-- Fields of an address that may be missing.
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
SELECT id, CONCAT_WS(' ', ship.zip, ship.city), ship.zip || ' ' || ship.city, ship IS NULL, COALESCE(attrs['channel'], 'shop'),
  CASE WHEN ship.zip LIKE '733%' THEN 0 WHEN ship.zip IS NULL THEN 12.5 ELSE 4.99 END
FROM orders;
