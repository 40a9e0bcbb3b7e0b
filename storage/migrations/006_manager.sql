-- A command that was run as a tool, for as long as its caller listens for the replies.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    quiet INTEGER NOT NULL,
    until INTEGER NOT NULL
);

CREATE TABLE answers (
    id INTEGER PRIMARY KEY,
    call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE,
    type TEXT NOT NULL,
    message JSON TEXT NOT NULL
);
CREATE INDEX answers_by_call ON answers (call);
