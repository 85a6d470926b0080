-- Positions and lengths that are zero, negative or too large. The first column numbers the query.
CREATE TABLE texts (k INT, s STRING, n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/texts.json', 'format' = 'json');
SELECT 1, k, SUBSTRING(s, n), SUBSTRING(s, n, 2), SUBSTRING(s, 2, n), SUBSTRING(s, -20), SUBSTRING(s, -20, 18) FROM texts;
SELECT 2, k, SUBSTRING(s, 20), SUBSTR(s, 3, 2147483647), LEFT(s, n), RIGHT(s, n), LEFT(s, 4), RIGHT(s, 30) FROM texts;
SELECT 3, k, LPAD(s, n, '*'), LPAD(s, 9, 'xy'), RPAD(s, 9, 'xy'), RPAD(s, 3, ''), LPAD(s, 9, '') FROM texts;
SELECT 4, k, OVERLAY(s PLACING 'XY' FROM 2), OVERLAY(s PLACING 'XY' FROM n FOR 1) FROM texts;
SELECT 5, k, OVERLAY(s PLACING 'XY' FROM 2 FOR n), OVERLAY(s PLACING 'XY' FROM 7 FOR 5) FROM texts;
SELECT 6, k, OVERLAY(s PLACING 'XY' FROM 6) FROM texts;
