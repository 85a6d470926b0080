-- Path segments, with numbers replaced to give a route.
CREATE TABLE access (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/access.log', 'format' = 'raw');
CREATE TEMPORARY VIEW requests AS
SELECT SPLIT_INDEX(line, ' ', 0) AS ip, TO_TIMESTAMP(SUBSTRING(SPLIT_INDEX(line, ' ', 3), 2), 'dd/MMM/yyyy:HH:mm:ss') AS ts,
  SPLIT_INDEX(line, ' ', 6) AS url, CAST(SPLIT_INDEX(line, ' ', 8) AS INT) AS status, TRY_CAST(SPLIT_INDEX(line, ' ', 9) AS INT) AS size
FROM access WHERE REGEXP(line, '^\d+(\.\d+){3} ');
SELECT REGEXP_REPLACE(SPLIT_INDEX(url, '?', 0), '/\d+(?=/|$)', '/:id'), pos, token, IS_DIGIT(token)
FROM requests, LATERAL TABLE(Tokenize(txt => SPLIT_INDEX(url, '?', 0), sep => '/')) WHERE url LIKE '/api/%';
