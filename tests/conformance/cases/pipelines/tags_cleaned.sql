-- Tags trimmed and in lower case, without the empty ones.
CREATE TABLE articles (id INT, title STRING, tags STRING, published DATE, hits INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/articles.csv', 'format' = 'csv');
SELECT id, LOWER(TRIM(word)) FROM articles, LATERAL TABLE(SplitFunction(tags)) WHERE TRIM(word) <> '';
