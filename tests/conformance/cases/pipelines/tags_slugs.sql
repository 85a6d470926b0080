-- Slugs and labels from titles.
CREATE TABLE articles (id INT, title STRING, tags STRING, published DATE, hits INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/articles.csv', 'format' = 'csv');
SELECT CONCAT_WS('/', DATE_FORMAT(CAST(published AS TIMESTAMP), 'yyyy/MM'), NULLIF(BTRIM(REGEXP_REPLACE(LOWER(title), '[^a-z0-9]+', '-'), '-'), '')),
  RPAD(INITCAP(title), 12, '.'), LPAD(CAST(id AS STRING), 4, '0'), PRINTF('%,d views', hits)
FROM articles;
