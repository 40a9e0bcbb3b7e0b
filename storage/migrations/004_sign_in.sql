CREATE TABLE credentials (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    person TEXT,
    run INTEGER REFERENCES runs,
    label TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
);
CREATE INDEX credentials_by_person ON credentials (person);
CREATE INDEX credentials_by_run ON credentials (run);

-- A credential has several when the message that carried its secret had to be sent again.
CREATE TABLE credential_digests (
    digest TEXT PRIMARY KEY,
    credential INTEGER NOT NULL REFERENCES credentials ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX credential_digests_by_credential ON credential_digests (credential);

-- The decision logs, for search. `team` is indexed as a word, so that a search can be held to some teams.
CREATE VIRTUAL TABLE decision_words USING fts5 (text, team, number UNINDEXED, tokenize='porter unicode61');
CREATE TRIGGER decisions_are_indexed AFTER INSERT ON evidence
WHEN NEW.kind = 'decision' AND NEW.chain LIKE 'team:%'
BEGIN
    INSERT INTO decision_words VALUES (
        json_extract(NEW.payload, '$.decision') || ' ' || json_extract(NEW.payload, '$.evidence') || ' '
            || json_extract(NEW.payload, '$.open_question'),
        substr(NEW.chain, 6),
        NEW.number
    );
END;
