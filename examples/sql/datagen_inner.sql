-- Turns random arrays into one row for each letter in them, until Ctrl-C.
-- INNER JOIN … ON TRUE is equivalent to the comma join.
CREATE TABLE user_action_log (id BIGINT, params ARRAY<STRING>) WITH (
  'connector' = 'datagen',
  'rows-per-second' = '1',
  'fields.id.min' = '1',
  'fields.id.max' = '10',
  'fields.params.element.length' = '1'
);

CREATE TABLE print_sink (id BIGINT, param STRING) WITH ('connector' = 'print');

CREATE FUNCTION my_column_to_row AS 'com.imooc.scala.sqljoin.MyColumnToRowFunc';

INSERT INTO print_sink
SELECT id, tmp.param
FROM user_action_log
INNER JOIN LATERAL TABLE(my_column_to_row(params)) tmp(param) ON TRUE;
