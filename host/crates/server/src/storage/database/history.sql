CREATE TABLE matches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    variant TEXT NOT NULL,
    map TEXT NOT NULL,
    -- As in the table `boxes`.
    mode TEXT NOT NULL,
    boxes TEXT,
    began INTEGER NOT NULL,
    -- Both are null until the match has an outcome. The ranks are a JSON list by team, with 0 for the winners.
    length_ms INTEGER,
    ranks TEXT
) STRICT;

CREATE INDEX matches_by_map ON matches (map);

-- The people who were in a match at its start.
CREATE TABLE seats (
    match INTEGER NOT NULL REFERENCES matches ON DELETE CASCADE,
    seat INTEGER NOT NULL,
    team INTEGER NOT NULL,
    name TEXT NOT NULL,
    player INTEGER REFERENCES players ON DELETE SET NULL,
    PRIMARY KEY (match, seat)
) STRICT, WITHOUT ROWID;

CREATE INDEX seats_by_player ON seats (player);
