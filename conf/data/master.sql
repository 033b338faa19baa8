-- The tables that customer_master.toml reads and writes, for PostgreSQL.
CREATE TABLE billing_accounts (
    account INT PRIMARY KEY, given_name TEXT, surname TEXT, house INT, road TEXT, city TEXT, zip TEXT, phone TEXT, email TEXT
);
INSERT INTO billing_accounts VALUES
    (1, 'Priya', 'Raghunathan', 51, 'Juniper St', 'Austin', '78704', '(512) 555-0151', 'priya.raghunathan@example.com'),
    (2, 'Margaret', 'Okafor', 14, 'Larkspur Lane', 'Portland', '97205', '503-555-0114', 'margaret.okafor@example.com'),
    (3, 'Nikolai', 'Petrenko', 2, 'Granite Ridge', 'Denver', '80206', '303-555-0102', NULL),
    (4, 'Yuki', 'Tanaka', 26, 'Alder Pl', 'Seattle', '98122', '206-555-0126', 'yuki.tanaka@example.net');

CREATE TABLE customer_master (
    customer_id BIGINT PRIMARY KEY, name TEXT, address TEXT, phone TEXT, email TEXT,
    gone BOOLEAN NOT NULL DEFAULT FALSE,
    credit_limit NUMERIC  -- kept by another program; a merge leaves it alone
);
CREATE TABLE customer_links (
    system TEXT, id TEXT, customer_id BIGINT NOT NULL REFERENCES customer_master, PRIMARY KEY (system, id)
);
