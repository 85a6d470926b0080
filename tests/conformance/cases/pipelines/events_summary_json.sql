-- One JSON document for each user.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE events (user_id STRING, ts BIGINT, kind STRING, payload STRING, happened AS TO_TIMESTAMP_LTZ(ts, 3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/events.json', 'format' = 'json');
SELECT user_id, JSON_OBJECTAGG(KEY kind VALUE n), CHAR_LENGTH(JSON_ARRAYAGG(kind))
FROM (SELECT user_id, kind, COUNT(*) AS n FROM events GROUP BY user_id, kind) GROUP BY user_id;
