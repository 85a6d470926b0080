UPDATE products SET code = 'lamp-11' WHERE id = 1;
DELETE FROM products WHERE id = 2;
UPDATE products SET id = 30 WHERE id = 3;
INSERT INTO products VALUES (4, 'rug-40');
