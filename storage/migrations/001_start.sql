-- Times are milliseconds since 1970. A column declared JSON is parsed when it is read.

CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO marks VALUES ('installation', lower(hex(randomblob(6))));

CREATE TABLE teams (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    source_kind TEXT NOT NULL,
    source TEXT NOT NULL,
    state TEXT NOT NULL,
    keep INTEGER NOT NULL,
    paused INTEGER NOT NULL,
    created_by TEXT NOT NULL,
    graph JSON TEXT NOT NULL,
    presets JSON TEXT NOT NULL,
    choices JSON TEXT NOT NULL,
    survey JSON TEXT
);
CREATE INDEX teams_by_name ON teams (name);
CREATE UNIQUE INDEX teams_unique_name ON teams (name) WHERE state != 'closed';

CREATE TABLE cards (
    id TEXT PRIMARY KEY,
    team INTEGER NOT NULL REFERENCES teams,
    prefix TEXT NOT NULL,
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    requester TEXT NOT NULL,
    lane TEXT NOT NULL,
    blocked TEXT,
    details JSON TEXT NOT NULL,
    UNIQUE (prefix, number)
);
CREATE INDEX cards_by_lane ON cards (team, lane, number);
CREATE INDEX cards_blocked ON cards (team) WHERE blocked IS NOT NULL;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    card TEXT NOT NULL REFERENCES cards,
    team INTEGER NOT NULL REFERENCES teams,
    requester TEXT NOT NULL,
    state TEXT NOT NULL,
    version INTEGER NOT NULL,
    member TEXT,
    wait TEXT,
    wake_at INTEGER,
    retries INTEGER NOT NULL,
    doing TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    turns JSON TEXT NOT NULL,
    usage JSON TEXT NOT NULL,
    graph JSON TEXT NOT NULL,
    policy JSON TEXT NOT NULL,
    facts JSON TEXT NOT NULL
);
CREATE INDEX runs_by_card ON runs (card);
CREATE INDEX runs_by_requester ON runs (requester, started_at);
CREATE INDEX runs_live ON runs (team, state, version, wait, wake_at) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX runs_one_live ON runs (card) WHERE ended_at IS NULL;
CREATE TRIGGER runs_stay_ended BEFORE UPDATE OF state ON runs WHEN OLD.ended_at IS NOT NULL
BEGIN SELECT RAISE(ABORT, 'a final state never changes'); END;

CREATE TABLE steps (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    member TEXT NOT NULL,
    outcome TEXT,
    started_at INTEGER NOT NULL,
    ended_at INTEGER
);
CREATE INDEX steps_by_run ON steps (run);

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    step INTEGER NOT NULL REFERENCES steps,
    result TEXT
);
CREATE INDEX jobs_by_step ON jobs (step);

CREATE TABLE errands (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    team INTEGER NOT NULL REFERENCES teams,
    type TEXT NOT NULL,
    payload JSON TEXT NOT NULL,
    retries INTEGER NOT NULL,
    wake_at INTEGER NOT NULL
);

CREATE TABLE evidence (
    chain TEXT NOT NULL,
    number INTEGER NOT NULL,
    run INTEGER,
    step INTEGER,
    actor TEXT NOT NULL,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    payload_hash TEXT NOT NULL,
    previous TEXT NOT NULL,
    hash TEXT NOT NULL,
    payload JSON TEXT NOT NULL,
    PRIMARY KEY (chain, number)
);
CREATE TRIGGER evidence_no_update BEFORE UPDATE ON evidence
BEGIN SELECT RAISE(ABORT, 'evidence is append-only'); END;
CREATE TRIGGER evidence_no_delete BEFORE DELETE ON evidence
BEGIN SELECT RAISE(ABORT, 'evidence is append-only'); END;
-- REPLACE fires no delete trigger on a connection without recursive_triggers, so inserts are checked too.
CREATE TRIGGER evidence_no_replace BEFORE INSERT ON evidence
WHEN EXISTS (SELECT 1 FROM evidence WHERE chain = NEW.chain AND number >= NEW.number)
BEGIN SELECT RAISE(ABORT, 'evidence is append-only'); END;

CREATE TABLE approvals (
    id INTEGER PRIMARY KEY,
    team INTEGER NOT NULL REFERENCES teams,
    run INTEGER REFERENCES runs,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    sha TEXT NOT NULL,
    requester TEXT NOT NULL,
    suspect INTEGER NOT NULL,
    state TEXT NOT NULL,
    version INTEGER NOT NULL,
    requested_at INTEGER NOT NULL,
    remind_at INTEGER,
    expires_at INTEGER NOT NULL
);
CREATE INDEX approvals_by_run ON approvals (run);
CREATE INDEX approvals_pending ON approvals (team) WHERE state = 'pending';

CREATE TABLE votes (
    approval INTEGER NOT NULL REFERENCES approvals,
    person TEXT NOT NULL,
    choice TEXT NOT NULL,
    note TEXT NOT NULL,
    event TEXT NOT NULL,
    encrypted INTEGER NOT NULL,
    at INTEGER NOT NULL
);
CREATE INDEX votes_by_approval ON votes (approval);

CREATE TABLE grants (
    person TEXT NOT NULL,
    team INTEGER NOT NULL, -- 0 for every team
    rank INTEGER NOT NULL,
    expires_at INTEGER,
    PRIMARY KEY (person, team)
);

CREATE TABLE feeds (
    id INTEGER PRIMARY KEY REFERENCES teams ON DELETE CASCADE,
    default_branch TEXT NOT NULL,
    past JSON TEXT NOT NULL,
    cursor JSON TEXT NOT NULL,
    red JSON TEXT NOT NULL,
    breakage JSON TEXT
);

CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    team INTEGER NOT NULL REFERENCES teams,
    number INTEGER NOT NULL,
    card TEXT REFERENCES cards,
    event INTEGER NOT NULL,
    unoffered TEXT,
    offered_at INTEGER NOT NULL,
    head TEXT NOT NULL,
    ours INTEGER NOT NULL,
    followed INTEGER NOT NULL,
    UNIQUE (team, number)
);
CREATE INDEX items_by_card ON items (card) WHERE ours;
CREATE INDEX items_followed ON items (team) WHERE followed;
CREATE INDEX items_unoffered ON items (team, number) WHERE unoffered IS NOT NULL;

CREATE TABLE rooms (id TEXT PRIMARY KEY, place TEXT NOT NULL);
CREATE INDEX rooms_by_place ON rooms (place);

CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    origin TEXT NOT NULL,
    at INTEGER NOT NULL,
    payload TEXT -- NULL once handled
);
CREATE INDEX inbox_waiting ON inbox (origin, id) WHERE payload IS NOT NULL;

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    marker TEXT NOT NULL UNIQUE,
    place TEXT NOT NULL,
    lane TEXT NOT NULL,
    priority INTEGER NOT NULL,
    account TEXT NOT NULL,
    thread TEXT,
    target TEXT,
    run INTEGER,
    approval INTEGER,
    type TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    not_before INTEGER NOT NULL,
    room TEXT,
    event TEXT,
    heard_at INTEGER, -- by the homeserver's clock
    payload JSON TEXT NOT NULL
);
CREATE INDEX outbox_waiting ON outbox (lane, id, priority) WHERE state = 'waiting';
CREATE INDEX outbox_by_event ON outbox (event) WHERE event IS NOT NULL;

CREATE TABLE runbooks (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    card TEXT NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    merged INTEGER NOT NULL,
    paths JSON TEXT NOT NULL
);
CREATE VIRTUAL TABLE runbook_words USING fts5 (title, text, content='', tokenize='porter unicode61');
CREATE INDEX runbooks_by_source ON runbooks (source);
CREATE TABLE runbook_meanings (
    source TEXT NOT NULL,
    model TEXT NOT NULL,
    runbook INTEGER NOT NULL REFERENCES runbooks,
    signs BLOB NOT NULL,
    PRIMARY KEY (source, model, runbook)
) WITHOUT ROWID;

CREATE TABLE spending (
    team INTEGER NOT NULL REFERENCES teams,
    day INTEGER NOT NULL, -- since 1970, in UTC
    card TEXT NOT NULL,
    requests INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    micro_usd INTEGER NOT NULL,
    unpriced_tokens INTEGER NOT NULL,
    milliseconds INTEGER NOT NULL,
    PRIMARY KEY (team, day, card)
) WITHOUT ROWID;
CREATE INDEX spending_by_card ON spending (card);
CREATE INDEX spending_by_day ON spending (day);
