CREATE TABLE streams (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    recipe TEXT NOT NULL,
    charted INTEGER NOT NULL, -- 0 while the config has no charts for it
    last_seq INTEGER NOT NULL,
    state TEXT NOT NULL -- as JSON, without its baselines, which are large and seldom change
) STRICT;
CREATE INDEX streams_by_use ON streams (last_seq) WHERE charted;

-- Every baseline that a stream has had, with its points and exclusions.
CREATE TABLE baselines (
    stream INTEGER NOT NULL REFERENCES streams,
    number INTEGER NOT NULL,
    name TEXT NOT NULL, -- of the parameter or T² set
    place INTEGER, -- in the recipe's order; NULL once another has replaced it
    body TEXT NOT NULL,
    UNIQUE (stream, number)
) STRICT;
CREATE INDEX baselines_in_force ON baselines (stream, place) WHERE place IS NOT NULL;

-- Which results a stream has charted. Their points are in the results themselves.
CREATE TABLE stream_results (
    seq INTEGER PRIMARY KEY REFERENCES results ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    stream INTEGER NOT NULL REFERENCES streams,
    fingerprint TEXT NOT NULL
) STRICT;
CREATE INDEX stream_results_by_stream ON stream_results (stream, seq);

-- The audit trail of baselines and corrective actions.
CREATE TABLE stream_log (
    entry INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    stream INTEGER NOT NULL REFERENCES streams,
    seq INTEGER NOT NULL, -- the stream's newest result at the time
    person TEXT,
    event TEXT NOT NULL
) STRICT;
CREATE INDEX stream_log_by_stream ON stream_log (stream);
