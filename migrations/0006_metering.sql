-- A call is written here before it is sent, and removed once a stored turn or a judge's stored reply
-- holds its tokens. So what stays was paid for, or may have been, and then lost.
CREATE TABLE lost_calls (
    id                 INTEGER PRIMARY KEY,
    run                INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    conversation       INTEGER REFERENCES conversations ON DELETE CASCADE, -- NULL for the judge
    turn               INTEGER NOT NULL,
    is_confirmed       INTEGER NOT NULL, -- its answer arrived whole
    input_tokens       INTEGER,
    output_tokens      INTEGER,
    cached_tokens      INTEGER,
    cache_write_tokens INTEGER,
    reasoning_tokens   INTEGER
) STRICT;

CREATE INDEX lost_calls_by_run ON lost_calls (run);
CREATE INDEX lost_calls_by_conversation ON lost_calls (conversation);

ALTER TABLE turns ADD COLUMN calls TEXT; -- JSON: each call's tokens, where there were several
ALTER TABLE turns ADD COLUMN conduct TEXT; -- JSON: the part of `activity` that metrics read
ALTER TABLE turns ADD COLUMN activity TEXT; -- JSON: an agent's tool calls
ALTER TABLE turn_grades ADD COLUMN visible_tests_passed INTEGER;

ALTER TABLE prices ADD COLUMN tiers TEXT NOT NULL DEFAULT '[]'; -- JSON

-- Vendors' list prices, loaded from a public table. A run copies its own into its manifest.
CREATE TABLE list_prices (
    host  TEXT NOT NULL,
    model TEXT NOT NULL,
    price TEXT NOT NULL, -- JSON
    PRIMARY KEY (host, model)
) STRICT;
