-- Where visitors came from.
CREATE TABLE access (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/access.log', 'format' = 'raw');
SELECT PARSE_URL(referrer, 'HOST'), IFNULL(PARSE_URL(referrer, 'QUERY', 'utm_source'), 'direct'), PARSE_URL(referrer, 'REF')
FROM (SELECT SPLIT_INDEX(line, '"', 3) AS referrer FROM access) WHERE referrer <> '-';
