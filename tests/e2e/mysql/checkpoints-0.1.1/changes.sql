USE in_snapshot;
UPDATE t SET s = 'new' WHERE n = 2;
DELETE FROM t WHERE n = 3;

USE in_binlog;
DELETE FROM t WHERE id = 2;
INSERT INTO t VALUES (4000000000, 'é', 2024, 1.5, 0.1, -1.25, 5, '2024-03-01', '01:02:03.456', '2024-03-01 09:00:00.000001',
                      '2024-03-01 09:00:00.5', 'a', 'y', 'p,q', '{"k": [1, 2.5]}', POINT(1, 2));
ALTER TABLE t ADD added VARCHAR(9) AFTER id;
INSERT INTO t (id, added, s) VALUES (5, 'unread', 'new');

USE with_state;
DELETE FROM t WHERE id = 4;
