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

-- A command that a model or a program wants to run, and that waits for the person's word.
CREATE TABLE confirmations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person TEXT NOT NULL,
    name TEXT NOT NULL,
    arguments JSON TEXT NOT NULL,
    command TEXT NOT NULL,
    teams JSON TEXT NOT NULL,
    reply_to JSON TEXT NOT NULL,
    state TEXT NOT NULL,
    expires_at INTEGER NOT NULL
);

-- One message to the manager, and all that its model has done about it.
CREATE TABLE talks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person TEXT NOT NULL,
    room TEXT NOT NULL,
    event TEXT NOT NULL,
    thread TEXT,
    text TEXT NOT NULL,
    situation JSON TEXT,
    turns JSON TEXT NOT NULL,
    call INTEGER,
    confirmation INTEGER,
    retries INTEGER NOT NULL,
    wake_at INTEGER NOT NULL,
    closing TEXT NOT NULL,
    ended_at INTEGER
);
CREATE INDEX talks_by_person ON talks (person, id);

CREATE TABLE manager_spending (
    id INTEGER PRIMARY KEY, -- the day since 1970, in UTC
    spent JSON TEXT NOT NULL
);
