-- Paths, modes and fallbacks, on sound and broken documents. The first column numbers the query.
CREATE TABLE documents (k INT, j STRING) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/documents.json', 'format' = 'json');
SELECT 1, k, JSON_VALUE(j, '$.a'), JSON_VALUE(j, '$.s'), JSON_VALUE(j, '$.t'), JSON_VALUE(j, '$.e') FROM documents;
SELECT 2, k, JSON_VALUE(j, '$.b[3].c'), JSON_VALUE(j, '$[0]'), JSON_VALUE(j, '$[-1]'), JSON_VALUE(j, '$') FROM documents;
SELECT 3, k, JSON_VALUE(j, '$[''k y'']'), JSON_VALUE(j, '$.["k y"]'), JSON_VALUE(j, 'a') FROM documents;
SELECT 4, k, JSON_VALUE(j, 'lax $.x' DEFAULT 'e' ON EMPTY DEFAULT 'r' ON ERROR) FROM documents;
SELECT 5, k, JSON_VALUE(j, 'strict $.x' DEFAULT 'e' ON EMPTY DEFAULT 'r' ON ERROR) FROM documents;
SELECT 6, k, JSON_VALUE(j, '$.n' DEFAULT 'e' ON EMPTY DEFAULT 'r' ON ERROR) FROM documents;
SELECT 7, k, JSON_VALUE(j, '$.b' DEFAULT 'e' ON EMPTY DEFAULT 'r' ON ERROR) FROM documents;
SELECT 8, k, JSON_VALUE(j, 'lax $.b' DEFAULT 'e' ON EMPTY DEFAULT 'r' ON ERROR) FROM documents;
SELECT 9, k, JSON_VALUE(j, '$.b[3].c' RETURNING DOUBLE), JSON_VALUE(j, '$.t' RETURNING BOOLEAN) FROM documents;
SELECT 10, k, JSON_EXISTS(j, '$.a'), JSON_EXISTS(j, '$.n'), JSON_EXISTS(j, 'lax $.x' TRUE ON ERROR) FROM documents;
SELECT 11, k, JSON_EXISTS(j, 'strict $.x' UNKNOWN ON ERROR), JSON_EXISTS(j, '$.b[*].q'), JSON_QUERY(j, '$') FROM documents;
SELECT 12, k, JSON_QUERY(j, '$.o'), JSON_QUERY(j, '$.a'), JSON_QUERY(j, '$.a' WITH ARRAY WRAPPER) FROM documents;
SELECT 13, k, JSON_QUERY(j, '$.b' WITH CONDITIONAL ARRAY WRAPPER), JSON_QUERY(j, '$.o' WITH CONDITIONAL WRAPPER) FROM documents;
SELECT 14, k, JSON_QUERY(j, '$.b[*].c'), JSON_QUERY(j, '$..c'), JSON_QUERY(j, '$.o.*'), JSON_QUERY(j, '$.b[0:2]') FROM documents;
SELECT 15, k, JSON_QUERY(j, '$.b[0,1]'), JSON_QUERY(j, 'lax $.x' EMPTY ARRAY ON EMPTY EMPTY OBJECT ON ERROR) FROM documents;
SELECT 16, k, JSON_QUERY(j, '$.x' EMPTY ARRAY ON EMPTY EMPTY OBJECT ON ERROR) FROM documents;
SELECT 17, k, JSON_QUERY(j, 'lax $.x' WITH ARRAY WRAPPER), JSON_QUERY(j, '$.b' RETURNING ARRAY<STRING>), j IS JSON FROM documents;
SELECT 18, k, j IS JSON OBJECT, j IS NOT JSON ARRAY, j IS JSON SCALAR, JSON_QUOTE(j), JSON_UNQUOTE(j) FROM documents;
SELECT 19, k, JSON_QUOTE('a/b'), JSON_STRING(k), JSON_STRING(j) FROM documents;
