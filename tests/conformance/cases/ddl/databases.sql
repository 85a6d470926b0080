-- ordered
-- A view looks its tables up in the database where it was created.
CREATE VIEW t AS SELECT 'default' AS place;
CREATE VIEW over_t AS SELECT place FROM t;
CREATE DATABASE other;
USE other;
CREATE VIEW t AS SELECT 'other' AS place;
SELECT t.place FROM t;
SELECT default_database.t.place FROM default_catalog.default_database.t;
SELECT * FROM default_database.over_t;
SHOW DATABASES;
