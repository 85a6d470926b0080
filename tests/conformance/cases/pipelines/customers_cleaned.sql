-- Names, addresses and phone numbers in one form.
CREATE TABLE customers (id BIGINT, name STRING, email STRING, phone STRING, country STRING, born DATE) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/customers.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT INITCAP(name), IF(REGEXP(email, '^[^@\s]+@[^@\s]+\.[a-z]{2,}$'), LOWER(email), 'invalid'), RIGHT(REGEXP_REPLACE(phone, '\D', ''), 7),
  TRANSLATE(name, 'ëü', 'eu'), MD5(LOWER(email)), OVERLAY(email PLACING '***' FROM 2 FOR POSITION('@' IN email) - 2)
FROM customers;
