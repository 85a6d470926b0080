-- Each part of a URL. The first column numbers the query.
CREATE TABLE urls (k INT, s STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/urls.json', 'format' = 'json');
SELECT 1, k, PARSE_URL(s, 'HOST'), PARSE_URL(s, 'PATH'), PARSE_URL(s, 'QUERY'), PARSE_URL(s, 'REF') FROM urls;
SELECT 2, k, PARSE_URL(s, 'PROTOCOL'), PARSE_URL(s, 'FILE'), PARSE_URL(s, 'AUTHORITY'), PARSE_URL(s, 'USERINFO') FROM urls;
SELECT 3, k, PARSE_URL(s, 'host'), PARSE_URL(s, 'QUERY', 'x'), PARSE_URL(s, 'QUERY', 'y') FROM urls;
SELECT 4, k, PARSE_URL(s, 'HOST', 'x') FROM urls;
