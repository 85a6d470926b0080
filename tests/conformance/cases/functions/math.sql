-- Powers, logarithms, angles and number bases. The first column numbers the query.
CREATE TABLE numbers (k INT, t TINYINT, sm SMALLINT, i INT, b BIGINT, f FLOAT, d DOUBLE,
  p DECIMAL(10, 2), w DECIMAL(38, 18), s STRING, bo BOOLEAN) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/numbers.csv', 'format' = 'csv', 'csv.null-literal' = 'NULL');
SELECT 1, k, POWER(p, 0.5), POWER(0, -k), SQRT(i), SQRT(p), LN(i), LN(k - 1), LOG10(p), LOG2(k * 8), LOG(d) FROM numbers;
SELECT 2, k, LOG(2, i), LOG(10, k * 1000), EXP(p), SIN(i), COS(f), TAN(p), COT(d), ASIN(p), ACOS(p), ATAN(d) FROM numbers;
SELECT 3, k, SINH(p), TANH(p), DEGREES(d), RADIANS(d), PI(), PI, E(), BIN(i), BIN(t), HEX(i), HEX(b), HEX(s) FROM numbers;
SELECT 4, k, UNHEX('4142'), UNHEX('142'), UNHEX('zz'), RAND_INTEGER(1), CHAR_LENGTH(UUID()) FROM numbers;
SELECT 5, k, ROUND(ATAN2(i, d), 12), ROUND(COSH(k), 12), POWER(k, 2) FROM numbers;
