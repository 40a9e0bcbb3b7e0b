-- Times are milliseconds since 1970. A column declared JSON is parsed when it is read.

CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO marks VALUES ('installation', lower(hex(randomblob(6))));


-- == Teams and their blueprints ==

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
    survey JSON TEXT,
    models JSON TEXT NOT NULL
);
CREATE INDEX teams_by_name ON teams (name);
CREATE UNIQUE INDEX teams_unique_name ON teams (name) WHERE state != 'closed';

CREATE TABLE revisions (
    id INTEGER PRIMARY KEY,
    team INTEGER NOT NULL REFERENCES teams ON DELETE CASCADE,
    number INTEGER NOT NULL,
    at INTEGER NOT NULL,
    author TEXT NOT NULL,
    cause TEXT NOT NULL,
    changes JSON TEXT NOT NULL,
    suffix TEXT NOT NULL,
    text TEXT NOT NULL,
    page TEXT NOT NULL,
    customized INTEGER NOT NULL,
    UNIQUE (team, number)
);

CREATE TABLE uploads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    room TEXT NOT NULL,
    person TEXT NOT NULL,
    at INTEGER NOT NULL,
    file JSON TEXT,
    team INTEGER REFERENCES teams ON DELETE CASCADE,
    reply_to JSON TEXT
);


-- == Boards ==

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
    foundation INTEGER NOT NULL DEFAULT 0,
    parent TEXT REFERENCES cards,
    queued_by TEXT,
    UNIQUE (prefix, number)
);
CREATE INDEX cards_by_lane ON cards (team, lane, number);
CREATE INDEX cards_blocked ON cards (team) WHERE blocked IS NOT NULL;
CREATE INDEX cards_by_parent ON cards (parent) WHERE parent IS NOT NULL;
CREATE INDEX cards_queued ON cards (team, foundation DESC, number) WHERE lane = 'ready' AND queued_by IS NOT NULL;
CREATE INDEX cards_foundation ON cards (team) WHERE foundation AND lane NOT IN ('done', 'cancelled');

-- `card` waits for `blocker` to be merged, and then the row goes.
CREATE TABLE links (
    card TEXT NOT NULL REFERENCES cards,
    blocker TEXT NOT NULL REFERENCES cards,
    team INTEGER NOT NULL REFERENCES teams, -- the blocker's
    active INTEGER NOT NULL DEFAULT 1, -- `card` is unfinished
    PRIMARY KEY (card, blocker)
) WITHOUT ROWID;
CREATE INDEX links_by_blocker ON links (blocker);
CREATE INDEX links_active ON links (team, blocker) WHERE active;
CREATE TRIGGER links_follow_card AFTER UPDATE OF lane ON cards WHEN NEW.lane != OLD.lane
BEGIN UPDATE links SET active = NEW.lane NOT IN ('done', 'cancelled') WHERE card = NEW.id; END;

-- Sums for each team, so that a rollup's cost doesn't grow with the history.
CREATE TABLE lane_counts (
    team INTEGER NOT NULL,
    lane TEXT NOT NULL,
    cards INTEGER NOT NULL,
    PRIMARY KEY (team, lane)
) WITHOUT ROWID;
CREATE TRIGGER lane_counts_add AFTER INSERT ON cards
BEGIN INSERT INTO lane_counts VALUES (NEW.team, NEW.lane, 1) ON CONFLICT DO UPDATE SET cards = cards + 1; END;
CREATE TRIGGER lane_counts_move AFTER UPDATE OF lane ON cards WHEN NEW.lane != OLD.lane
BEGIN
    UPDATE lane_counts SET cards = cards - 1 WHERE team = OLD.team AND lane = OLD.lane;
    INSERT INTO lane_counts VALUES (NEW.team, NEW.lane, 1) ON CONFLICT DO UPDATE SET cards = cards + 1;
END;


-- == Runs and their work ==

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
    facts JSON TEXT NOT NULL,
    trace_id TEXT NOT NULL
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

CREATE TABLE outside_steps (
    id INTEGER PRIMARY KEY REFERENCES steps,
    due_at INTEGER NOT NULL,
    opened_by TEXT NOT NULL,
    change TEXT NOT NULL,
    outcome TEXT NOT NULL,
    summary TEXT NOT NULL
);

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    step INTEGER NOT NULL REFERENCES steps,
    result TEXT
);
CREATE INDEX jobs_by_step ON jobs (step);

CREATE TABLE postings (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    team INTEGER NOT NULL,
    payer JSON TEXT,
    counted JSON TEXT NOT NULL,
    ending JSON TEXT
);

CREATE TABLE errands (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    team INTEGER NOT NULL REFERENCES teams,
    type TEXT NOT NULL,
    payload JSON TEXT NOT NULL,
    retries INTEGER NOT NULL,
    wake_at INTEGER NOT NULL
);


-- == The portfolio ==

-- What may let a waiting card start: a blocker that has moved, or (with an empty `card`) room in a team.
-- A row is written in the transaction of its cause, so no crash loses it, and nothing has to be scanned.
CREATE TABLE stirs (team INTEGER NOT NULL, card TEXT NOT NULL, PRIMARY KEY (team, card)) WITHOUT ROWID;
CREATE TRIGGER stir_blocker AFTER UPDATE OF lane ON cards
WHEN NEW.lane != OLD.lane AND (NEW.lane IN ('done', 'cancelled') OR OLD.lane = 'cancelled')
    AND EXISTS (SELECT 1 FROM links WHERE blocker = NEW.id)
BEGIN INSERT INTO stirs VALUES (NEW.team, NEW.id) ON CONFLICT DO NOTHING; END;
CREATE TRIGGER stir_run AFTER UPDATE OF wait, ended_at ON runs
WHEN (NEW.wait IS NOT OLD.wait OR NEW.ended_at IS NOT OLD.ended_at)
    AND EXISTS (SELECT 1 FROM cards WHERE team = NEW.team AND lane = 'ready' AND queued_by IS NOT NULL)
BEGIN INSERT INTO stirs VALUES (NEW.team, '') ON CONFLICT DO NOTHING; END;
CREATE TRIGGER stir_team AFTER UPDATE ON teams
WHEN EXISTS (SELECT 1 FROM cards WHERE team = NEW.id AND lane = 'ready' AND queued_by IS NOT NULL)
BEGIN INSERT INTO stirs VALUES (NEW.id, '') ON CONFLICT DO NOTHING; END;

-- The last thing that happened to each card. `id` only rises, and `born` is the one that it had at first.
CREATE TABLE news (
    id INTEGER PRIMARY KEY,
    card TEXT NOT NULL UNIQUE REFERENCES cards,
    team INTEGER NOT NULL,
    born INTEGER NOT NULL,
    what TEXT NOT NULL
);
CREATE INDEX news_by_what ON news (what, id, team, born);
CREATE TRIGGER news_of_new_card AFTER INSERT ON cards
BEGIN
    INSERT INTO news (card, team, born, what)
    VALUES (NEW.id, NEW.team, (SELECT coalesce(max(id), 0) + 1 FROM news), 'appeared');
END;
CREATE TRIGGER news_of_card AFTER UPDATE OF lane, blocked ON cards
BEGIN
    UPDATE news SET id = (SELECT max(id) + 1 FROM news), what = happened
    FROM (SELECT CASE
        WHEN NEW.lane = 'done' AND OLD.lane != 'done' THEN 'merged'
        WHEN NEW.lane = 'cancelled' AND OLD.lane != 'cancelled' THEN 'cancelled'
        WHEN NEW.blocked IS NOT NULL AND OLD.blocked IS NULL THEN 'blocked'
        WHEN NEW.blocked IS NULL AND OLD.blocked IS NOT NULL THEN 'unblocked'
        WHEN NEW.lane = 'ready' AND OLD.lane = 'backlog' AND OLD.queued_by IS NOT NULL THEN 'unblocked'
        WHEN NEW.lane != 'cancelled' AND OLD.lane = 'cancelled' THEN 'appeared'
    END AS happened)
    WHERE card = NEW.id AND happened IS NOT NULL;
END;

-- In both, team 0 stands for every team that the person can see.
CREATE TABLE news_seen (
    person TEXT NOT NULL,
    team INTEGER NOT NULL,
    upto INTEGER NOT NULL,
    PRIMARY KEY (person, team)
) WITHOUT ROWID;
CREATE TABLE watches (
    id INTEGER PRIMARY KEY,
    person TEXT NOT NULL,
    team INTEGER NOT NULL,
    seconds INTEGER NOT NULL,
    due_at INTEGER NOT NULL,
    UNIQUE (person, team)
);
CREATE INDEX watches_by_time ON watches (due_at);


-- == Evidence ==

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


-- == Approvals and rights ==

CREATE TABLE approvals (
    id INTEGER PRIMARY KEY,
    team INTEGER NOT NULL REFERENCES teams,
    run INTEGER REFERENCES runs,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    sha TEXT NOT NULL,
    requester TEXT NOT NULL,
    authors JSON TEXT NOT NULL,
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

CREATE TABLE credentials (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    person TEXT,
    run INTEGER REFERENCES runs,
    parent INTEGER REFERENCES credentials ON DELETE CASCADE,
    label TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
);
CREATE INDEX credentials_by_person ON credentials (person);
CREATE INDEX credentials_by_run ON credentials (run);
CREATE INDEX credentials_by_parent ON credentials (parent);

-- A credential has several when the message that carried its secret had to be sent again.
CREATE TABLE credential_digests (
    digest TEXT PRIMARY KEY,
    credential INTEGER NOT NULL REFERENCES credentials ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX credential_digests_by_credential ON credential_digests (credential);


-- == GitHub ==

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


-- == Messages ==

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


-- == Commands as tools, and the manager ==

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


-- == Runbooks ==

CREATE TABLE runbooks (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    card TEXT NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    merged INTEGER NOT NULL,
    paths JSON TEXT NOT NULL
);
CREATE INDEX runbooks_by_source ON runbooks (source);

CREATE VIRTUAL TABLE runbook_words USING fts5 (title, text, content='', tokenize='porter unicode61');

CREATE TABLE runbook_meanings (
    source TEXT NOT NULL,
    model TEXT NOT NULL,
    runbook INTEGER NOT NULL REFERENCES runbooks,
    signs BLOB NOT NULL,
    PRIMARY KEY (source, model, runbook)
) WITHOUT ROWID;


-- == Spending ==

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

CREATE TABLE team_costs (team INTEGER PRIMARY KEY, micro_usd INTEGER NOT NULL, unpriced_tokens INTEGER NOT NULL);
CREATE TRIGGER team_costs_add AFTER INSERT ON spending
BEGIN
    INSERT INTO team_costs VALUES (NEW.team, NEW.micro_usd, NEW.unpriced_tokens) ON CONFLICT DO UPDATE
    SET micro_usd = micro_usd + NEW.micro_usd, unpriced_tokens = unpriced_tokens + NEW.unpriced_tokens;
END;
CREATE TRIGGER team_costs_raise AFTER UPDATE ON spending
BEGIN
    UPDATE team_costs SET micro_usd = micro_usd + NEW.micro_usd - OLD.micro_usd,
        unpriced_tokens = unpriced_tokens + NEW.unpriced_tokens - OLD.unpriced_tokens WHERE team = NEW.team;
END;

CREATE TABLE manager_spending (
    id INTEGER PRIMARY KEY, -- the day since 1970, in UTC
    spent JSON TEXT NOT NULL
);
