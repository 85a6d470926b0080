-- ordered
-- In a left join, the rows of finish() join a last row that has already been padded.
CREATE TABLE lines (id INT, s STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/lines.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT id, a, b FROM lines LEFT JOIN LATERAL TABLE(Pairs(s)) ON TRUE;
