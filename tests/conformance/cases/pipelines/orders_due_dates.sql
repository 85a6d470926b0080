-- Delivery dates that skip the weekend, and month ends.
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
SELECT id, TIMESTAMPADD(DAY, CASE DAYOFWEEK(placed) WHEN 7 THEN 2 WHEN 1 THEN 1 ELSE 0 END, CAST(placed AS DATE)),
  CAST(FLOOR(placed TO MONTH) + INTERVAL '1' MONTH - INTERVAL '1' DAY AS DATE), WEEK(placed),
  TIMESTAMPDIFF(HOUR, placed, TIMESTAMP '2024-03-03 00:00:00')
FROM orders WHERE placed >= '2024-01-31' AND status IN ('paid', 'shipped');
