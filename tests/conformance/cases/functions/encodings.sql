-- Hashes, encodings and PRINTF. The first column numbers the query.
CREATE TABLE texts (k INT, s STRING, n INT) WITH (
  'connector' = 'filesystem', 'path' = 'data/edge/texts.json', 'format' = 'json');
SELECT 1, k, TO_BASE64(s), FROM_BASE64(TO_BASE64(s)), FROM_BASE64('YQ'), TO_BASE64(x'FF'), MD5(s), SHA1(s) FROM texts;
SELECT 2, k, SHA224('a'), SHA256('a'), SHA384('a'), SHA512('a'), SHA2('a', 256), HASH_CODE(s), HASH_CODE(n) FROM texts;
SELECT 3, k, ENCODE(s, 'UTF-8'), ENCODE(s, 'ISO-8859-1'), ENCODE('aé', 'UTF-16'), ENCODE('aé', 'utf-16le') FROM texts;
SELECT 4, k, ENCODE('aé', 'US-ASCII'), DECODE(x'61E9', 'ISO-8859-1'), DECODE(x'61E9', 'UTF-8') FROM texts;
SELECT 5, k, DECODE(x'FFFE6100', 'UTF-16'), DECODE(x'61E9', 'US-ASCII'), URL_ENCODE(s), URL_ENCODE('*-_.~/+') FROM texts;
SELECT 6, k, URL_DECODE('a+b%20%C3%A9'), URL_DECODE('%zz'), URL_DECODE('%E9'), PRINTF('%s-%d', s, n) FROM texts;
SELECT 7, k, PRINTF('%d', 'a'), PRINTF('%2$s %1$s', 'a', 'b'), INET_ATON('1.2.3.4'), INET_NTOA(16909060) FROM texts;
SELECT 8, k, PRINTF('%5s|%-5d|%05d|%.2f|%x|%%|%,d|%+8.3f|%S', s, n, n, n * 1.005E0, n, n * 1234567, n / 3E0, s) FROM texts;
SELECT 9, k, PRINTF('%.1f', 2.55), PRINTF('%s %s', n > 0, 2.50), INET_ATON('127.1'), INET_ATON('1.2.3.256') FROM texts;
SELECT 10, k, INET_NTOA(n), ENCODE('数据', 'GBK'), CHAR_LENGTH(CHR(n)) FROM texts;
