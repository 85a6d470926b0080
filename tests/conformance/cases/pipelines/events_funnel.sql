-- The steps that each user reached, and how fast.
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE events (user_id STRING, ts BIGINT, kind STRING, payload STRING, happened AS TO_TIMESTAMP_LTZ(ts, 3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/events.json', 'format' = 'json');
SELECT user_id, MAX(kind = 'buy'), (MIN(ts) FILTER (WHERE kind = 'buy') - MIN(ts)) / 1000, COUNT(DISTINCT CASE WHEN kind <> 'view' THEN kind END)
FROM events GROUP BY user_id;
