-- Ages on a day, and their bands.
CREATE TABLE customers (id BIGINT, name STRING, email STRING, phone STRING, country STRING, born DATE) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/customers.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT id, age, FLOOR(age / 10) * 10, ELT(age / 20 + 1, 'young', 'adult', 'senior'), born + INTERVAL '18' YEAR
FROM (SELECT id, born, TIMESTAMPDIFF(YEAR, born, DATE '2025-02-28') AS age FROM customers);
