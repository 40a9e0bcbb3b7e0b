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
