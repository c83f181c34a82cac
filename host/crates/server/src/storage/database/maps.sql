-- Maps from an imported catalogue, as JSON. Those that can be played are files of the library.
CREATE TABLE maps (
    name TEXT PRIMARY KEY,
    entry TEXT NOT NULL
) STRICT;

-- The start boxes that an admin prefers, as a JSON list of [x, y, width, height].
CREATE TABLE boxes (
    map TEXT NOT NULL,
    mode TEXT NOT NULL,
    boxes TEXT NOT NULL,
    PRIMARY KEY (map, mode)
) STRICT;
