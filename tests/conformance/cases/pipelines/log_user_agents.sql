-- Clients classified by their user agent.
CREATE TABLE access (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/access.log', 'format' = 'raw');
SELECT CASE WHEN LOWER(agent) SIMILAR TO '%(bot|curl)%' THEN 'robot' WHEN agent LIKE '%iPhone%' THEN 'mobile'
  WHEN agent IS NULL THEN 'unknown' ELSE 'desktop' END, REGEXP_EXTRACT_ALL(agent, '(\w+)/\d', 1), REGEXP_SUBSTR(agent, '\([^)]*\)')
FROM (SELECT REGEXP_EXTRACT(line, '"([^"]*)"$', 1) AS agent FROM access);
