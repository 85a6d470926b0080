-- Hashtags in titles; titles without any are kept.
CREATE TABLE articles (id INT, title STRING, tags STRING, published DATE, hits INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/articles.csv', 'format' = 'csv');
SELECT id, UPPER(hashtag) FROM articles LEFT JOIN UNNEST(REGEXP_EXTRACT_ALL(title, '#(\w+)', 1)) AS h(hashtag) ON TRUE;
