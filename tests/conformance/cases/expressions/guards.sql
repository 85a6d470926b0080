-- The left side of AND and OR keeps the right side from the rows that it would fail on.
CREATE VIEW w AS SELECT word FROM TABLE(SplitFunction('1,x,3,4,5'));
SELECT 'division', n FROM TABLE(Series(-1, 1)) WHERE n <> 0 AND 10 / n > 1;
SELECT 'and', word FROM w WHERE word <> 'x' AND CAST(word AS INT) > 3;
SELECT 'or', word FROM w WHERE word = 'x' OR CAST(word AS INT) > 4;
SELECT 'nested', i FROM (SELECT CAST(word AS INT) AS i FROM w WHERE word <> 'x') WHERE i > 4;
SELECT 'null', NULLIF(word, '1') <> 'x' AND CAST(word AS INT) > 3, NULLIF(word, '1') = 'x' OR CAST(word AS INT) < 3 FROM w;
