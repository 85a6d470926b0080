-- A name may stand both in a star and beside it.
CREATE VIEW t AS SELECT * FROM (VALUES (1, 'a')) AS v(id, s);
CREATE TABLE p (id INT, s STRING) WITH ('connector' = 'print');
SELECT *, UPPER(s) AS s FROM t;
SELECT t.*, id, word FROM t, LATERAL TABLE(SplitFunction(s));
INSERT INTO p TABLE t;
