-- Addresses and card numbers are taken out.
CREATE TABLE app (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/app.log', 'format' = 'raw');
SELECT REGEXP_REPLACE(REGEXP_REPLACE(SUBSTR(line, INSTR(line, ' - ') + 3), '[\w.+-]+@[\w.-]+', '<address>'), '\d(?=\d{4,15}\b(?!ms))', '*'),
  REGEXP_COUNT(line, '=')
FROM app;
