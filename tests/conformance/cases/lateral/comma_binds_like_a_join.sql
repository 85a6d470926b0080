-- The right join pads both tables before it.
SET 'execution.runtime-mode' = 'batch';
SELECT a.id, b.id, c.id FROM (VALUES (1), (2)) a(id), (VALUES (1)) b(id) RIGHT JOIN (VALUES (9)) c(id) ON b.id = c.id;
