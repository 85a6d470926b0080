-- Totals by year and quarter, with subtotals.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE articles (id INT, title STRING, tags STRING, published DATE, hits INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/articles.csv', 'format' = 'csv');
CREATE TEMPORARY VIEW tagged AS
SELECT id, published, hits, LOWER(TRIM(token)) AS tag FROM articles, LATERAL TABLE(Tokenize(tags, ','));
SELECT y, q, GROUPING(q), COUNT(*), SUM(hits)
FROM (SELECT YEAR(published) AS y, QUARTER(published) AS q, hits FROM tagged) GROUP BY ROLLUP (y, q);
