-- ordered
-- Preferences in a query string.
CREATE TABLE users (id INT, email STRING, roles STRING, prefs STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/jobs/users.canal.json', 'format' = 'canal-json');
SELECT id, STR_TO_MAP(prefs, '&', '=')['lang'], k, v FROM users, LATERAL TABLE(Tokenize(prefs, '&')), LATERAL TABLE(Parts(token));
