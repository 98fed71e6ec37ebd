-- A team's own project, which the tasks of one suite are about.
CREATE TABLE repositories (
    id     INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    about  TEXT NOT NULL -- JSON: its tests, its toolchain and what was left out
) STRICT;

-- A file's bytes, stored once however many snapshots have them.
CREATE TABLE blobs (
    id     INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    body   BLOB NOT NULL
) STRICT;

CREATE TABLE repository_files (
    repository INTEGER NOT NULL REFERENCES repositories ON DELETE CASCADE,
    path       TEXT NOT NULL,
    kind       TEXT NOT NULL,
    content    INTEGER NOT NULL REFERENCES blobs,
    PRIMARY KEY (repository, path)
) STRICT, WITHOUT ROWID;

CREATE INDEX repository_files_by_content ON repository_files (content);

ALTER TABLE suites ADD COLUMN repository INTEGER REFERENCES repositories;

-- How a turn's files differ from a repository's snapshot.
CREATE TABLE overlays (
    id           INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    digest       TEXT NOT NULL,
    UNIQUE (conversation, digest)
) STRICT;

CREATE TABLE overlay_files (
    overlay  INTEGER NOT NULL REFERENCES overlays ON DELETE CASCADE,
    path     TEXT NOT NULL,
    original INTEGER REFERENCES texts, -- NULL for a new file
    splices  INTEGER REFERENCES texts, -- JSON: the changes to the original; NULL if it was deleted
    PRIMARY KEY (overlay, path)
) STRICT, WITHOUT ROWID;

CREATE INDEX overlay_files_by_original ON overlay_files (original);
CREATE INDEX overlay_files_by_splices ON overlay_files (splices);

-- These name an overlay of the same conversation.
ALTER TABLE turns ADD COLUMN overlay INTEGER;
ALTER TABLE turn_grades ADD COLUMN overlay INTEGER;
