-- Values from JSON text that may be broken or missing.
CREATE TABLE events (user_id STRING, ts BIGINT, kind STRING, payload STRING, happened AS TO_TIMESTAMP_LTZ(ts, 3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/events.json', 'format' = 'json');
SELECT user_id, JSON_VALUE(payload, '$.page'), JSON_VALUE(payload, '$.device.os' DEFAULT 'other' ON ERROR),
  CAST(JSON_VALUE(payload, '$.total') AS DECIMAL(8, 2)), JSON_VALUE(payload, '$.first' RETURNING BOOLEAN), payload IS JSON
FROM events;
