-- Tags that occur together.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE articles (id INT, title STRING, tags STRING, published DATE, hits INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/articles.csv', 'format' = 'csv');
CREATE TEMPORARY VIEW tagged AS
SELECT id, published, hits, LOWER(TRIM(token)) AS tag FROM articles, LATERAL TABLE(Tokenize(tags, ','));
SELECT a.tag, b.tag, COUNT(DISTINCT a.id) FROM tagged a JOIN tagged b ON a.id = b.id AND a.tag < b.tag GROUP BY a.tag, b.tag;
