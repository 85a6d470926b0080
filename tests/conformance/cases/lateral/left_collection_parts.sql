-- Parts of a left array, map or row, read after the join.
CREATE TABLE docs (
  id INT,
  line ROW<name STRING, qty INT>,
  attrs MAP<STRING, STRING>,
  scores ARRAY<INT>,
  lines ARRAY<ROW<name STRING, qty INT>>
) WITH ('connector' = 'filesystem', 'path' = 'data/nested.json', 'format' = 'json');
CREATE TEMPORARY VIEW v AS SELECT * FROM docs, LATERAL TABLE(Series(3));
SELECT id, n, v.line.name, CARDINALITY(scores), scores[n], lines[n].qty, attrs IS NULL FROM v;
SELECT id, n, ARRAY_CONTAINS(scores, n), ARRAY_MAX(scores) FROM v WHERE scores[n] IS NULL OR n = 1;
