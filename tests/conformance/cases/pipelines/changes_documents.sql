-- ordered
-- Each change as a document for a search index.
CREATE TABLE users (id INT, email STRING, roles STRING, prefs STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/users.canal.json', 'format' = 'canal-json');
SELECT SHA1(CAST(id AS STRING)), JSON_OBJECT('email' VALUE TO_BASE64(email), 'roles' VALUE SPLIT(roles, ',')) FROM users;
