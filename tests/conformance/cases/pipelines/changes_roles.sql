-- ordered
-- Roles of users from a Canal stream.
CREATE TABLE users (id INT, email STRING, roles STRING, prefs STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/users.canal.json', 'format' = 'canal-json');
SELECT id, SPLIT_INDEX(LOWER(email), '@', 1), word, word = 'admin' FROM users LEFT JOIN LATERAL TABLE(SplitFunction(roles)) ON TRUE;
