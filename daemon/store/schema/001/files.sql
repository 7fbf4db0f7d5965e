-- Names are paths below the watched folder, as bytes, since a name need not be valid Unicode.
-- A file's times are in nanoseconds, by the clock of whatever wrote it.

-- The last version seen under each name. Rows outlive their files: an unmounted share looks like an empty one.
CREATE TABLE ledger (
    name BLOB PRIMARY KEY,
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    sha256 TEXT, -- NULL for a file that was there before the first start and is left alone
    again INTEGER NOT NULL DEFAULT 0 -- `surfwatch retry` has asked for it
) STRICT, WITHOUT ROWID;
CREATE INDEX ledger_again ON ledger (name) WHERE again;
CREATE INDEX ledger_left_alone ON ledger (modified) WHERE sha256 IS NULL;

-- The files of each result, and those that wait for the rest of their group.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    seq INTEGER REFERENCES results ON DELETE CASCADE, -- NULL while the group is open
    name BLOB NOT NULL,
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    sha256 TEXT NOT NULL, -- empty if the file could not be read
    duplicate INTEGER NOT NULL, -- refused because another file had the same bytes
    recipe TEXT, -- this and the next two are set for the files of a group
    part TEXT, -- its fields, as JSON
    supersedes TEXT -- the seqs that the group's result will replace, as JSON
) STRICT;
CREATE INDEX sources_by_result ON sources (seq);
CREATE INDEX sources_by_name ON sources (name);
CREATE INDEX sources_by_content ON sources (sha256, name);

-- Samples of each invalid file, by which it is known again when the rest has been written.
CREATE TABLE fragments (
    seq INTEGER PRIMARY KEY REFERENCES results ON DELETE CASCADE,
    samples TEXT NOT NULL -- as JSON
) STRICT;

-- Work that has begun and not ended, so that one file cannot cause a loop of restarts.
CREATE TABLE attempts (
    subject TEXT PRIMARY KEY,
    begun INTEGER NOT NULL DEFAULT 1,
    crashes INTEGER NOT NULL DEFAULT 0
) STRICT;

-- The copies in the archive, oldest first. Nothing else is ever deleted from it.
CREATE TABLE copies (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    size INTEGER NOT NULL
) STRICT;

CREATE TABLE facts (
    name TEXT PRIMARY KEY,
    value ANY NOT NULL
) STRICT;
