-- A price in three monthly parts, the last of which takes the remainder.
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
SELECT id, CAST(TIMESTAMPADD(MONTH, n, placed) AS DATE), IF(n < 3, part, total - 2 * part)
FROM (SELECT id, placed, lines[1].price AS total, TRUNCATE(lines[1].price / 3, 2) AS part FROM orders), LATERAL TABLE(Series(3));
