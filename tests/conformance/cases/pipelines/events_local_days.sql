-- Events for each day of the session's time zone.
SET 'table.local-time-zone' = 'America/Los_Angeles';
SET 'execution.runtime-mode' = 'batch';
CREATE TABLE events (user_id STRING, ts BIGINT, kind STRING, payload STRING, happened AS TO_TIMESTAMP_LTZ(ts, 3)) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/events.json', 'format' = 'json');
SELECT CAST(happened AS DATE), HOUR(MIN(happened)), CAST(MAX(happened) AS STRING), COUNT(DISTINCT user_id) FROM events GROUP BY CAST(happened AS DATE);
