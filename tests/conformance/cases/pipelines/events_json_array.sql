-- The objects of a JSON array as rows.
CREATE TABLE events (user_id STRING, ts BIGINT, kind STRING, payload STRING, happened AS TO_TIMESTAMP_LTZ(ts, 3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/events.json', 'format' = 'json');
SELECT user_id, JSON_VALUE(item, '$.sku'), JSON_VALUE(item, '$.qty' RETURNING INTEGER) * 2
FROM events CROSS JOIN UNNEST(JSON_QUERY(payload, '$.items' RETURNING ARRAY<STRING>)) AS i(item);
