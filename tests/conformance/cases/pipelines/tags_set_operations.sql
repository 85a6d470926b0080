-- Tags of one year against another's, with and without duplicates.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE articles (id INT, title STRING, tags STRING, published DATE, hits INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/articles.csv', 'format' = 'csv');
CREATE TEMPORARY VIEW tagged AS
SELECT id, published, hits, LOWER(TRIM(token)) AS tag FROM articles, LATERAL TABLE(Tokenize(tags, ','));
SELECT tag FROM tagged WHERE YEAR(published) = 2024 INTERSECT SELECT tag FROM tagged WHERE YEAR(published) = 2023;
SELECT tag FROM tagged EXCEPT ALL SELECT tag FROM tagged WHERE id = 6 OR id = 1;
SELECT tag, 1 FROM tagged INTERSECT ALL SELECT tag, 1.0 FROM tagged WHERE id <= 2;
