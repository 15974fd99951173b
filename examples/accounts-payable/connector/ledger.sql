-- Made-up data. Amounts are in cents.
CREATE TABLE clerks (id TEXT PRIMARY KEY, department TEXT NOT NULL);
CREATE TABLE orders (po_number TEXT PRIMARY KEY, department TEXT NOT NULL, vendor TEXT NOT NULL, cents INTEGER NOT NULL);
CREATE TABLE invoices (invoice_number TEXT PRIMARY KEY, po_number TEXT NOT NULL REFERENCES orders, cents INTEGER NOT NULL);

INSERT INTO clerks VALUES ('clerk-12', 'facilities'), ('clerk-31', 'legal');
INSERT INTO orders VALUES
  ('PO-4471', 'facilities', 'Harbor Office Supply', 1180000),
  ('PO-4502', 'facilities', 'Northlight Cleaning', 264050),
  ('PO-4519', 'legal', 'Alder & Finch', 4800000);
INSERT INTO invoices VALUES
  ('INV-8830', 'PO-4471', 1245000),
  ('INV-8841', 'PO-4502', 264050),
  ('INV-8857', 'PO-4519', 4800000);
