-- Times are milliseconds since 1970.

CREATE TABLE parties (
    code TEXT PRIMARY KEY,
    -- Its members play only each other.
    private INTEGER NOT NULL
) STRICT;

CREATE TABLE players (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The hash of the secret that a browser or a program keeps, and which of its players this is.
    key_hash BLOB NOT NULL,
    slot INTEGER NOT NULL,
    name TEXT NOT NULL DEFAULT '',
    -- The ticket as it was last filled in, as JSON.
    ticket TEXT NOT NULL DEFAULT '{}',
    -- Set while the ticket is in the queue, or its player is expected back there.
    waiting_since INTEGER,
    party TEXT REFERENCES parties ON DELETE SET NULL,
    party_since INTEGER,
    invited INTEGER NOT NULL DEFAULT 0,
    muted_until INTEGER NOT NULL DEFAULT 0,
    address TEXT,
    seen INTEGER NOT NULL,
    UNIQUE (key_hash, slot)
) STRICT;

CREATE INDEX players_by_seen ON players (seen);
CREATE INDEX players_by_party ON players (party) WHERE party IS NOT NULL;

-- Weng-Lin ratings.
CREATE TABLE ratings (
    player INTEGER NOT NULL REFERENCES players ON DELETE CASCADE,
    mod TEXT NOT NULL,
    mean REAL NOT NULL,
    deviation REAL NOT NULL,
    PRIMARY KEY (player, mod)
) STRICT, WITHOUT ROWID;

CREATE TABLE ignores (
    player INTEGER NOT NULL REFERENCES players ON DELETE CASCADE,
    other INTEGER NOT NULL REFERENCES players ON DELETE CASCADE,
    PRIMARY KEY (player, other)
) STRICT, WITHOUT ROWID;

CREATE INDEX ignores_by_other ON ignores (other);

-- A ban covers every player with the same key.
CREATE TABLE bans (
    player INTEGER PRIMARY KEY REFERENCES players,
    address TEXT,
    reason TEXT NOT NULL,
    -- For ever, if it is null.
    until INTEGER
) STRICT;

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    -- JSON.
    value TEXT NOT NULL
) STRICT;
