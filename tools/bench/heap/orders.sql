-- SPDX-License-Identifier: MIT
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, note TEXT, cents INT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40000)
INSERT INTO orders
SELECT i, printf('customer-%d', i * 7919 % 3001),
       printf('%.*c', i * 31 % 120, 'x'), i * 104729 % 100000 FROM n;
CREATE INDEX by_customer ON orders(customer);
SELECT customer, sum(cents), length(group_concat(upper(note))) FROM orders
GROUP BY customer ORDER BY 2 DESC LIMIT 5;
UPDATE orders SET note = replace(note, 'xxx', 'y') || id WHERE id % 3 = 0;
DELETE FROM orders WHERE cents % 5 = 0;
SELECT count(DISTINCT lower(note)) FROM orders;
