-- A JSON array of strings, split as text.
CREATE TABLE events (user_id STRING, ts BIGINT, kind STRING, payload STRING, happened AS TO_TIMESTAMP_LTZ(ts, 3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/events.json', 'format' = 'json');
SELECT user_id, word FROM events
LEFT JOIN LATERAL TABLE(SplitFunction(NULLIF(REGEXP_REPLACE(JSON_QUERY(payload, '$.ab'), '[\[\]"]', ''), ''))) ON TRUE
WHERE JSON_EXISTS(payload, '$.ab');
