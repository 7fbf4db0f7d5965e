-- Pictures of the newest scans. Those that passed and those that did not are bounded apart.
CREATE TABLE previews (
    seq INTEGER PRIMARY KEY REFERENCES results ON DELETE CASCADE,
    good INTEGER NOT NULL,
    scale TEXT NOT NULL, -- JSON
    before BLOB NOT NULL, -- PNG, as are the next two
    after BLOB NOT NULL,
    repairs BLOB NOT NULL
) STRICT;
CREATE INDEX previews_by_outcome ON previews (good, seq);
