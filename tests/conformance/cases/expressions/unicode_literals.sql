-- Unicode literals, in expressions and in options.
SELECT U&'\0041\\x', u&'d!0061t' UESCAPE '!', CHAR_LENGTH(U&'\0001'), U&'it''s', U&'\D83D\DE00';
CREATE TABLE lines (id INT, line STRING)
WITH ('connector' = 'filesystem', 'path' = 'data/control_separated.csv', 'format' = 'csv', 'csv.field-delimiter' = U&'\0001');
SELECT * FROM lines;
