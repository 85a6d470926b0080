-- ordered
-- The most used tags.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE articles (id INT, title STRING, tags STRING, published DATE, hits INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/articles.csv', 'format' = 'csv');
CREATE TEMPORARY VIEW tagged AS
SELECT id, published, hits, LOWER(TRIM(token)) AS tag FROM articles, LATERAL TABLE(Tokenize(tags, ','));
SELECT tag, COUNT(DISTINCT id) AS uses, SUM(hits) FROM tagged GROUP BY tag ORDER BY uses DESC, tag LIMIT 4;
