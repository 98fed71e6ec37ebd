CREATE TABLE reviews (
    id           TEXT PRIMARY KEY,
    title        TEXT NOT NULL,
    owner        TEXT, -- NULL where nobody had to sign in
    plan         TEXT NOT NULL, -- JSON: the candidates and the benchmarks
    budget       REAL, -- US dollars
    written_off  REAL NOT NULL DEFAULT 0, -- the cost of cancelled runs that others have replaced
    has_had_runs INTEGER NOT NULL DEFAULT 0, -- it stays set if they are deleted
    repeats      TEXT REFERENCES reviews ON DELETE SET NULL,
    record       TEXT REFERENCES shares ON DELETE SET NULL
) STRICT;

-- A change of criteria adds a row, and no row is ever changed.
CREATE TABLE review_criteria (
    id      INTEGER PRIMARY KEY,
    review  TEXT NOT NULL REFERENCES reviews ON DELETE CASCADE,
    version TEXT NOT NULL -- JSON
) STRICT;

CREATE TABLE review_runs (
    review    TEXT NOT NULL REFERENCES reviews ON DELETE CASCADE,
    candidate INTEGER NOT NULL, -- a position in the plan, as is the benchmark
    benchmark INTEGER NOT NULL,
    run       TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    attached  INTEGER NOT NULL,
    PRIMARY KEY (review, candidate, benchmark)
) STRICT;

CREATE TABLE review_signatures (
    id        INTEGER PRIMARY KEY,
    review    TEXT NOT NULL REFERENCES reviews ON DELETE CASCADE,
    signature TEXT NOT NULL -- JSON
) STRICT;
