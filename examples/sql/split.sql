-- Splits each line into words. It needs no server and no file.
SELECT id, word, length
FROM (VALUES (1, 'a,bb,cc'), (2, 'table,functions')) AS lines(id, line),
LATERAL TABLE(SplitFunction(line));
