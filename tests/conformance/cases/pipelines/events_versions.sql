-- The parts of a version number.
CREATE TABLE events (user_id STRING, ts BIGINT, kind STRING, payload STRING, happened AS TO_TIMESTAMP_LTZ(ts, 3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/events.json', 'format' = 'json');
SELECT user_id, pos, CAST(token AS INT) * CAST(POWER(100, 3 - pos) AS INT)
FROM events, LATERAL TABLE(Tokenize(JSON_VALUE(payload, 'lax $.device.version'), '.'));
