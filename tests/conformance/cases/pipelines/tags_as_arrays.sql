-- Tags handled as arrays, with no join.
CREATE TABLE articles (id INT, title STRING, tags STRING, published DATE, hits INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/articles.csv', 'format' = 'csv');
SELECT id, ARRAY_DISTINCT(list), ARRAY_CONTAINS(list, 'sql'), ARRAY_INTERSECT(list, ARRAY['rust', 'flink']), list[CARDINALITY(list)]
FROM (SELECT id, ARRAY_REMOVE(SPLIT(LOWER(REPLACE(tags, ' ', '')), ','), '') AS list FROM articles);
