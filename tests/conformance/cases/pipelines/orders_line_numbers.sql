-- Numbered lines, and the parts of their codes.
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
SELECT CAST(id AS STRING) || '-' || LPAD(CAST(n AS STRING), 2, '0'), product, num, TRY_CAST(SPLIT_INDEX(lines[n].sku, '-', 2) AS SMALLINT)
FROM orders, LATERAL TABLE(Series(CARDINALITY(lines))), LATERAL TABLE(SplitRowUdtf(lines[n].sku));
