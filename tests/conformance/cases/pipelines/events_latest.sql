-- The last event of each user, and the one before it.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE events (user_id STRING, ts BIGINT, kind STRING, payload STRING, happened AS TO_TIMESTAMP_LTZ(ts, 3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/events.json', 'format' = 'json');
SELECT user_id, kind, previous FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY user_id ORDER BY ts DESC) AS rn, LAG(kind, 1, kind) OVER (PARTITION BY user_id ORDER BY ts) AS previous
  FROM events
) WHERE rn = 1;
