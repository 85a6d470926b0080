-- The forms and types of literals. The first column numbers the query.
SELECT 1, 1., .5, 0.50, 00.10, 0.001, 100.0, 1e2, -1.5, 9223372036854775807, -9223372036854775808, 0.0, - 5;
SELECT 2, -(5), U&'\0041b', 'a''b', x'', 2147483647 + 1, 5 / 2, 'a' || 'b' = 'ab', - 2 * 3, UNKNOWN, N'a';
SELECT 3, _UTF8'a', E'a\tb';
