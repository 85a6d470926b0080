-- Log times with an offset become instants, shown in the session's zone.
SET 'table.local-time-zone' = 'Asia/Shanghai';
CREATE TABLE access (line STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/access.log', 'format' = 'raw');
SELECT epoch, FROM_UNIXTIME(epoch), DATE_FORMAT(TO_TIMESTAMP_LTZ(epoch, 0), 'EEE d MMM, h:mm a'), CAST(TO_TIMESTAMP_LTZ(epoch, 0) AS DATE)
FROM (SELECT UNIX_TIMESTAMP(REGEXP_EXTRACT(line, '\[([^\]]+)\]', 1), 'dd/MMM/yyyy:HH:mm:ss Z') AS epoch FROM access)
WHERE epoch IS NOT NULL;
