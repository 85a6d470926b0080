-- Which functions parse strictly, and which leniently. The first column numbers the query.
SELECT 1, TO_TIMESTAMP('10/Oct/2023:13:55:36 +0200', 'dd/MMM/yyyy:HH:mm:ss Z');
SELECT 2, UNIX_TIMESTAMP('10/Oct/2023:13:55:36 +0200', 'dd/MMM/yyyy:HH:mm:ss Z');
SELECT 3, TO_TIMESTAMP('20240102', 'yyyyMMdd'), TO_TIMESTAMP('2024-01', 'yyyy-MM');
SELECT 4, TO_TIMESTAMP('10:30', 'HH:mm'), TO_TIMESTAMP('2024-01-02 03:04:05', 'yyyy/MM/dd');
SELECT 5, TO_TIMESTAMP('2024-01-02T03:04:05.123456Z', 'yyyy-MM-dd''T''HH:mm:ss.SSSSSSX');
SELECT 6, TO_TIMESTAMP('1/2/24 3:04 PM', 'M/d/yy h:mm a'), TO_TIMESTAMP('2024/02/30', 'yyyy/MM/dd');
SELECT 7, TO_TIMESTAMP('2024/2/3', 'yyyy/MM/dd'), TO_TIMESTAMP('2024/02/03 03:04', 'yyyy/MM/dd hh:mm');
SELECT 8, TO_DATE('20240230', 'yyyyMMdd'), TO_DATE('2024/2/3 x', 'yyyy/MM/dd');
SELECT 9, UNIX_TIMESTAMP('2024/14/3 x', 'yyyy/MM/dd');
SELECT 10, UNIX_TIMESTAMP('2024-01-02 03:04:05.5', 'yyyy-MM-dd HH:mm:ss.SSS');
SELECT 11, UNIX_TIMESTAMP('2024-01-02T03:04:05Z', 'yyyy-MM-dd''T''HH:mm:ssX');
SELECT 12, TO_TIMESTAMP_LTZ('2024-01-02T03:04:05+02:00', 'yyyy-MM-dd''T''HH:mm:ssXXX');
