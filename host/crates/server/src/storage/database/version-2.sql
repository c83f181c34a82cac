-- A recording is found by its launch's seed. Matches from before this version have none.
ALTER TABLE matches ADD seed INTEGER;
ALTER TABLE matches ADD private INTEGER NOT NULL DEFAULT 0;
-- Until now only a match's name has shown that it was private: it ends in 16 digits, and any other in 8.
UPDATE matches SET private = 1 WHERE length(name) - instr(name, '-') = 16;
CREATE INDEX private_matches ON matches (seed) WHERE private;

-- When the latest rated match ended. A deviation grows from then on.
ALTER TABLE ratings ADD played INTEGER NOT NULL DEFAULT 0;
UPDATE ratings SET played = unixepoch() * 1000;

-- What a player is told of their latest match at each visit until they move on, as JSON.
CREATE TABLE last_results (
    player INTEGER PRIMARY KEY REFERENCES players ON DELETE CASCADE,
    result TEXT NOT NULL
) STRICT;

-- Everyone at this address is muted for as long as the player is.
ALTER TABLE players ADD muted_address TEXT;
CREATE INDEX players_by_muted_address ON players (muted_address) WHERE muted_address IS NOT NULL;
CREATE INDEX muted_players ON players (muted_until);
