-- One row for each query parameter, decoded.
CREATE TABLE access (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/access.log', 'format' = 'raw');
CREATE TEMPORARY VIEW requests AS
SELECT SPLIT_INDEX(line, ' ', 0) AS ip, TO_TIMESTAMP(SUBSTRING(SPLIT_INDEX(line, ' ', 3), 2), 'dd/MMM/yyyy:HH:mm:ss') AS ts,
  SPLIT_INDEX(line, ' ', 6) AS url, CAST(SPLIT_INDEX(line, ' ', 8) AS INT) AS status, TRY_CAST(SPLIT_INDEX(line, ' ', 9) AS INT) AS size
FROM access WHERE REGEXP(line, '^\d+(\.\d+){3} ');
SELECT PARSE_URL('http://h' || url, 'PATH'), k, URL_DECODE(v)
FROM requests, LATERAL TABLE(Tokenize(PARSE_URL('http://h' || url, 'QUERY'), '&')), LATERAL TABLE(Parts(token));
