CREATE TABLE results (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    recorded_at REAL NOT NULL, -- Unix seconds, as are all times in the store
    recipe TEXT,
    verdict TEXT NOT NULL,
    serial TEXT,
    lot TEXT,
    site TEXT,
    superseded_by INTEGER REFERENCES results, -- NULL while this is the file's current result
    body TEXT NOT NULL -- the published message, as JSON
) STRICT;
CREATE INDEX results_by_serial ON results (serial) WHERE serial IS NOT NULL;
CREATE INDEX results_by_lot ON results (lot) WHERE lot IS NOT NULL;
CREATE INDEX results_by_time ON results (recorded_at);
