-- Tags gathered again, in order.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE articles (id INT, title STRING, tags STRING, published DATE, hits INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/articles.csv', 'format' = 'csv');
CREATE TEMPORARY VIEW tagged AS
SELECT id, published, hits, LOWER(TRIM(token)) AS tag FROM articles, LATERAL TABLE(Tokenize(tags, ','));
SELECT id, ARRAY_JOIN(ARRAY_SORT(ARRAY_AGG(DISTINCT tag)), '|'), CHAR_LENGTH(LISTAGG(tag, '; ')) FROM tagged GROUP BY id;
SELECT id, COLLECT(tag) FROM tagged WHERE tag = 'sql' GROUP BY id;
