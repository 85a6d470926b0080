-- Splits the lines typed into a socket, in three ways at once.
-- Start `nc -lk 8888` in another terminal, run this, and type: a,bb,cc
CREATE TABLE SourceTable (field STRING) WITH (
  'connector' = 'socket',
  'hostname' = 'localhost',
  'port' = '8888',
  'format' = 'raw'
);

CREATE TABLE joined (field STRING, word STRING, length INT) WITH ('connector' = 'print', 'print-identifier' = 'comma');
CREATE TABLE padded WITH ('print-identifier' = 'left') LIKE joined (OVERWRITING OPTIONS);
CREATE TABLE renamed WITH ('print-identifier' = 'renamed') LIKE joined (OVERWRITING OPTIONS);

-- The queries of a statement set share one connection.
EXECUTE STATEMENT SET
BEGIN
  INSERT INTO joined
  SELECT field, word, length FROM SourceTable, LATERAL TABLE(SplitFunction(field));

  INSERT INTO padded
  SELECT field, word, length FROM SourceTable LEFT JOIN LATERAL TABLE(SplitFunction(field)) ON TRUE;

  INSERT INTO renamed
  SELECT field, newWord, newLength
  FROM SourceTable LEFT JOIN LATERAL TABLE(SplitFunction(field)) AS T(newWord, newLength) ON TRUE;
END;
