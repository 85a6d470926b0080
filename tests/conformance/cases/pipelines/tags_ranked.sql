-- The best-read article of each tag.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE articles (id INT, title STRING, tags STRING, published DATE, hits INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/articles.csv', 'format' = 'csv');
CREATE TEMPORARY VIEW tagged AS
SELECT id, published, hits, LOWER(TRIM(token)) AS tag FROM articles, LATERAL TABLE(Tokenize(tags, ','));
SELECT tag, id, share FROM (
  SELECT tag, id, RANK() OVER (PARTITION BY tag ORDER BY hits DESC) AS place,
    CAST(hits * 100.0 / SUM(hits) OVER (PARTITION BY tag) AS DECIMAL(5, 1)) AS share
  FROM tagged
) WHERE place = 1;
