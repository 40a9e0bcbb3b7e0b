ALTER TABLE cards ADD COLUMN foundation INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cards ADD COLUMN parent TEXT REFERENCES cards;
ALTER TABLE cards ADD COLUMN queued_by TEXT;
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

CREATE TABLE team_costs (team INTEGER PRIMARY KEY, micro_usd INTEGER NOT NULL, unpriced_tokens INTEGER NOT NULL);
CREATE TRIGGER team_costs_add AFTER INSERT ON spending WHEN NEW.team IS NOT NULL
BEGIN
    INSERT INTO team_costs VALUES (NEW.team, NEW.micro_usd, NEW.unpriced_tokens) ON CONFLICT DO UPDATE
    SET micro_usd = micro_usd + NEW.micro_usd, unpriced_tokens = unpriced_tokens + NEW.unpriced_tokens;
END;
CREATE TRIGGER team_costs_raise AFTER UPDATE ON spending
BEGIN
    UPDATE team_costs SET micro_usd = micro_usd + NEW.micro_usd - OLD.micro_usd,
        unpriced_tokens = unpriced_tokens + NEW.unpriced_tokens - OLD.unpriced_tokens WHERE team = NEW.team;
END;

-- The last thing that happened to each card. `id` only rises, and `born` is the one that it had at first.
CREATE TABLE news (
    id INTEGER PRIMARY KEY,
    card TEXT NOT NULL UNIQUE REFERENCES cards,
    team INTEGER NOT NULL,
    born INTEGER NOT NULL,
    what TEXT NOT NULL
);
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
