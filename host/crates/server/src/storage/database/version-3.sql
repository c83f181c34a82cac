-- Counts results in the order in which they were stored, so that a reader who goes on from a number misses none.
ALTER TABLE matches ADD result_number INTEGER;
ALTER TABLE matches ADD ended INTEGER;
UPDATE matches SET result_number = id, ended = began + length_ms WHERE ranks IS NOT NULL;
CREATE UNIQUE INDEX matches_by_result ON matches (result_number);

-- Matches from before this version have no mod, and their seats have no forfeits or ratings.
ALTER TABLE matches ADD mod TEXT;
ALTER TABLE seats ADD forfeited INTEGER NOT NULL DEFAULT 0;
-- The player's rating before the match and after it, as JSON, if it was rated.
ALTER TABLE seats ADD rating TEXT;

-- What a leaderboard goes by: a skill that the player almost surely has.
ALTER TABLE ratings ADD score REAL GENERATED ALWAYS AS (mean - 3 * deviation) VIRTUAL;
CREATE INDEX ratings_by_score ON ratings (mod, score DESC);

-- The numbers that a mod's scripts keep for a player, as a JSON object.
CREATE TABLE records (
    player INTEGER NOT NULL REFERENCES players ON DELETE CASCADE,
    mod TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (player, mod)
) STRICT, WITHOUT ROWID;
