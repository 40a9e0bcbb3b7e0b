CREATE TABLE postings (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    team INTEGER NOT NULL,
    payer JSON,
    counted JSON NOT NULL,
    ending JSON
);
