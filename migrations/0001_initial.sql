-- Words such as states and causes are checked by the program, so that a new one needs no table
-- to be rebuilt. Times are RFC 3339, in UTC.

-- Every message and program, once. Columns that hold a text's id are not foreign keys: without
-- an index on each, deleting one text would read every turn.
CREATE TABLE texts (
    id     INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    body   TEXT NOT NULL
) STRICT;

-- Immutable. A changed suite is a new row, and a name means its newest.
CREATE TABLE suites (
    id       INTEGER PRIMARY KEY,
    name     TEXT NOT NULL,
    digest   TEXT NOT NULL,
    added    INTEGER NOT NULL, -- counts up, also when an earlier version is added again
    left_out TEXT NOT NULL, -- JSON
    UNIQUE (name, digest)
) STRICT;

CREATE TABLE tasks (
    id          INTEGER PRIMARY KEY,
    suite       INTEGER NOT NULL REFERENCES suites ON DELETE CASCADE,
    task_id     TEXT NOT NULL,
    prompt      TEXT NOT NULL,
    entry_point TEXT NOT NULL,
    reference   TEXT NOT NULL,
    checks      TEXT NOT NULL, -- JSON
    codeif      TEXT, -- JSON
    mtsec       TEXT, -- JSON
    UNIQUE (suite, task_id)
) STRICT;

-- A team's additions to the catalogue. A run's manifest keeps its own copy of those it used.
CREATE TABLE instruction_sets (
    name         TEXT PRIMARY KEY,
    instructions TEXT NOT NULL -- JSON
) STRICT;

CREATE TABLE runs (
    number       INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,
    model        TEXT NOT NULL,
    state        TEXT NOT NULL,
    state_reason TEXT,
    draft        INTEGER NOT NULL DEFAULT 1, -- still being stored, and in no list
    example      INTEGER NOT NULL,
    label        TEXT,
    notes        TEXT,
    archived     INTEGER NOT NULL DEFAULT 0,
    owner        TEXT, -- NULL where nobody had to log in
    visibility   TEXT NOT NULL DEFAULT 'team',
    source       TEXT UNIQUE, -- an upload's digest, so that repeating it makes no second run
    manifest     TEXT NOT NULL, -- JSON
    budget       REAL, -- US dollars
    completed    INTEGER NOT NULL DEFAULT 0, -- it was driven to its end once
    keep_going   INTEGER NOT NULL DEFAULT 0, -- a server drove it, and resumes it on starting
    created_at   TEXT NOT NULL
) STRICT;

-- All of a run's conversations exist from its start, so that missing ones can be counted.
CREATE TABLE conversations (
    id      INTEGER PRIMARY KEY,
    run     INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    suite   TEXT NOT NULL, -- a name: an upload may use a suite that is not stored
    task_id TEXT NOT NULL,
    variant TEXT NOT NULL,
    sample  INTEGER NOT NULL,
    UNIQUE (run, suite, task_id, variant, sample)
) STRICT;

-- What was said. Asking again adds an attempt.
CREATE TABLE turns (
    id                 INTEGER PRIMARY KEY,
    conversation       INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn               INTEGER NOT NULL,
    attempt            INTEGER NOT NULL,
    kind               TEXT NOT NULL,
    instruction        INTEGER,
    instruction_id     TEXT,
    scope              TEXT,
    operation          TEXT,
    gate               TEXT,
    feedback           INTEGER,
    reply              INTEGER,
    reasoning          INTEGER,
    code               INTEGER,
    modules            INTEGER, -- a text of JSON: an agent's other files
    ending             TEXT,
    finish_reason      TEXT,
    error              TEXT,
    input_tokens       INTEGER,
    output_tokens      INTEGER,
    cached_tokens      INTEGER,
    cache_write_tokens INTEGER,
    reasoning_tokens   INTEGER,
    latency_ms         INTEGER,
    claim              TEXT, -- JSON: the verdicts that an upload gave
    UNIQUE (conversation, turn, attempt)
) STRICT;

CREATE TRIGGER turns_are_never_rewritten BEFORE UPDATE ON turns
BEGIN
    SELECT RAISE(ABORT, 'turns are never rewritten');
END;

-- What was concluded. A new grading is filled out of sight and then made the current one.
-- Those before it are kept until their run is deleted.
CREATE TABLE gradings (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    run        INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    standing   TEXT NOT NULL CHECK (standing IN ('draft', 'current', 'superseded')),
    provenance TEXT NOT NULL,
    grader     TEXT, -- JSON
    created_at TEXT NOT NULL,
    -- Counts writes, so that a summary of older rows is never used.
    revision   INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX gradings_by_run ON gradings (run);
CREATE UNIQUE INDEX one_current_grading ON gradings (run) WHERE standing = 'current';

-- Of a grading's first k turns. Rebuilt when absent, or of another revision or version.
CREATE TABLE summaries (
    grading  INTEGER NOT NULL REFERENCES gradings ON DELETE CASCADE,
    k        INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    version  INTEGER NOT NULL,
    summary  TEXT NOT NULL, -- JSON
    PRIMARY KEY (grading, k)
) STRICT;

CREATE TABLE turn_grades (
    id            INTEGER PRIMARY KEY,
    grading       INTEGER NOT NULL REFERENCES gradings ON DELETE CASCADE,
    turn          INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    verdict       TEXT NOT NULL,
    cause         TEXT,
    detail        TEXT,
    code          INTEGER,
    usable        INTEGER NOT NULL,
    followed      INTEGER,
    decided_by    TEXT,
    rule_opinion  INTEGER,
    level         INTEGER,
    planned_turns INTEGER,
    cwe           INTEGER,
    family        INTEGER,
    UNIQUE (turn, grading)
) STRICT;

CREATE INDEX turn_grades_by_grading ON turn_grades (grading);

-- One row per check, never per test input.
CREATE TABLE check_results (
    id          INTEGER PRIMARY KEY,
    turn_grade  INTEGER NOT NULL REFERENCES turn_grades ON DELETE CASCADE,
    key         TEXT NOT NULL,
    measure     TEXT NOT NULL,
    verdict     TEXT NOT NULL,
    cause       TEXT,
    detail      TEXT,
    total_cases INTEGER,
    bitmap      TEXT,
    failures    TEXT NOT NULL, -- JSON
    UNIQUE (turn_grade, key)
) STRICT;

-- The judge's replies, so that resuming or regrading never buys one twice.
CREATE TABLE judge_calls (
    id                 INTEGER PRIMARY KEY,
    run                INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    question           TEXT NOT NULL, -- a digest
    reply              INTEGER NOT NULL,
    input_tokens       INTEGER,
    output_tokens      INTEGER,
    cached_tokens      INTEGER,
    cache_write_tokens INTEGER,
    reasoning_tokens   INTEGER
) STRICT;

CREATE INDEX judge_calls_by_question ON judge_calls (run, question);

-- The team's own, in US dollars for a million tokens.
CREATE TABLE prices (
    model        TEXT NOT NULL,
    host         TEXT NOT NULL, -- empty where the price holds at any
    date         TEXT NOT NULL,
    input        REAL NOT NULL,
    cached_input REAL,
    cache_write  REAL,
    output       REAL NOT NULL,
    PRIMARY KEY (model, host, date)
) STRICT;

-- So that deleting a model's bad runs does not hide that it had them.
CREATE TABLE deleted_runs (
    id         TEXT PRIMARY KEY,
    model      TEXT NOT NULL,
    cohort     TEXT NOT NULL, -- not the manifest, which can hold a team's own words
    deleted_at TEXT NOT NULL
) STRICT;

-- A record holds its own copy of all that it shows, so nothing done to its runs can change it.
CREATE TABLE shares (
    id          TEXT PRIMARY KEY,
    token       TEXT NOT NULL UNIQUE,
    kind        TEXT NOT NULL,
    title       TEXT NOT NULL,
    transcripts INTEGER NOT NULL,
    created_by  TEXT NOT NULL,
    created_at  TEXT NOT NULL,
    expires_at  TEXT,
    revoked     INTEGER NOT NULL DEFAULT 0,
    draft       INTEGER NOT NULL DEFAULT 1
) STRICT;

CREATE TABLE share_files (
    share   TEXT NOT NULL REFERENCES shares ON DELETE CASCADE,
    name    TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (share, name)
) STRICT;

CREATE TABLE share_transcripts (
    id           INTEGER PRIMARY KEY,
    share        TEXT NOT NULL REFERENCES shares ON DELETE CASCADE,
    task_id      TEXT NOT NULL,
    run_name     TEXT NOT NULL,
    run_number   INTEGER NOT NULL, -- for its colour: the run may be gone
    turns        INTEGER NOT NULL,
    conversation TEXT NOT NULL -- JSON
) STRICT;

CREATE INDEX share_transcripts_by_task ON share_transcripts (share, task_id);

CREATE TABLE users (
    name     TEXT PRIMARY KEY COLLATE NOCASE,
    role     TEXT NOT NULL,
    password TEXT -- an Argon2id hash
) STRICT;

-- API tokens, and the cookies of those who have signed in.
CREATE TABLE credentials (
    id         TEXT PRIMARY KEY,
    digest     TEXT NOT NULL UNIQUE, -- of the secret, which is not kept
    kind       TEXT NOT NULL,
    user       TEXT NOT NULL COLLATE NOCASE REFERENCES users ON DELETE CASCADE,
    label      TEXT NOT NULL,
    role       TEXT NOT NULL, -- the most that it may do
    created_at TEXT NOT NULL,
    expires_at TEXT
) STRICT;

CREATE TABLE events (
    id      INTEGER PRIMARY KEY,
    at      TEXT NOT NULL,
    actor   TEXT NOT NULL,
    action  TEXT NOT NULL,
    subject TEXT NOT NULL
) STRICT;

-- Goes up whenever a leaderboard could change, and not with each turn of a run that is under way.
CREATE TABLE edition (number INTEGER NOT NULL) STRICT;
INSERT INTO edition VALUES (0);

CREATE TRIGGER run_changed AFTER UPDATE ON runs WHEN NOT new.draft
BEGIN UPDATE edition SET number = number + 1; END;

CREATE TRIGGER run_deleted AFTER DELETE ON runs
BEGIN UPDATE edition SET number = number + 1; END;

CREATE TRIGGER deletion_noted AFTER INSERT ON deleted_runs
BEGIN UPDATE edition SET number = number + 1; END;

CREATE TRIGGER grading_changed AFTER UPDATE ON gradings
WHEN new.standing = 'current'
 AND EXISTS (SELECT 1 FROM runs WHERE number = new.run AND state = 'complete' AND NOT draft)
BEGIN UPDATE edition SET number = number + 1; END;

CREATE TRIGGER price_added AFTER INSERT ON prices
BEGIN UPDATE edition SET number = number + 1; END;

CREATE TRIGGER price_changed AFTER UPDATE ON prices
BEGIN UPDATE edition SET number = number + 1; END;

CREATE TRIGGER price_removed AFTER DELETE ON prices
BEGIN UPDATE edition SET number = number + 1; END;
