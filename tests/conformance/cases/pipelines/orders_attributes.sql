-- Attributes as rows, over defaults.
CREATE TABLE orders (
  id BIGINT, customer INT, placed TIMESTAMP(0), status STRING,
  lines ARRAY<ROW<sku STRING, qty INT, price DECIMAL(10, 2), discount DECIMAL(4, 3)>>,
  ship ROW<city STRING, zip STRING>, attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/orders.json', 'format' = 'json');
SELECT id, k, v, TRY_CAST(v AS BOOLEAN)
FROM orders LEFT JOIN LATERAL TABLE(ExplodeMap(MAP_UNION(MAP['gift', 'no'], attrs))) ON TRUE;
