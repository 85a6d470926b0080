-- Three-letter pieces of each title's start.
CREATE TABLE articles (id INT, title STRING, tags STRING, published DATE, hits INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/articles.csv', 'format' = 'csv');
SELECT id, SUBSTRING(title, n, 3) FROM articles, LATERAL TABLE(Series(1, LEAST(CHAR_LENGTH(title) - 2, 7), 2));
