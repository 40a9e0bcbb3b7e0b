CREATE TABLE outside_steps (
    id INTEGER PRIMARY KEY REFERENCES steps,
    due_at INTEGER NOT NULL,
    opened_by TEXT NOT NULL,
    change TEXT NOT NULL,
    outcome TEXT NOT NULL,
    summary TEXT NOT NULL
);
