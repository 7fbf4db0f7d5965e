CREATE TABLE results (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    recorded_at REAL NOT NULL, -- Unix seconds, as are all times in the store
    recipe TEXT,
    verdict TEXT NOT NULL,
    serial TEXT,
    lot TEXT,
    site TEXT,
    superseded_by INTEGER REFERENCES results ON DELETE CASCADE, -- NULL while this is the file's current result
    body TEXT NOT NULL -- the published message, as JSON
) STRICT;
CREATE INDEX results_by_serial ON results (serial) WHERE serial IS NOT NULL;
CREATE INDEX results_by_lot ON results (lot) WHERE lot IS NOT NULL;
CREATE INDEX results_by_time ON results (recorded_at);
CREATE INDEX results_by_successor ON results (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX results_invalid ON results (seq) WHERE verdict = 'invalid' AND superseded_by IS NULL;

-- When each check standard last passed (or was first configured), and whether it has failed since.
CREATE TABLE standards (
    recipe TEXT PRIMARY KEY,
    passed_at REAL NOT NULL,
    failure TEXT,
    seq INTEGER
) STRICT;

-- Each version of the YAML that has been in force, and of each recipe, by the hash that results name.
CREATE TABLE configs (
    version INTEGER PRIMARY KEY,
    loaded_at REAL NOT NULL,
    source BLOB NOT NULL
) STRICT;
CREATE TABLE recipes (
    hash TEXT NOT NULL,
    name TEXT NOT NULL,
    config INTEGER NOT NULL REFERENCES configs, -- the first that held it
    settings TEXT NOT NULL, -- as JSON, with defaults filled in
    PRIMARY KEY (hash, name)
) STRICT;
