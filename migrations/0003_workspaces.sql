-- The files of a conversation's workspaces, apart from the program, which is in `code`. A revision
-- has a row only for each file that differs from the revision before it.
CREATE TABLE workspace_files (
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    revision     INTEGER NOT NULL,
    path         TEXT NOT NULL,
    content      INTEGER REFERENCES texts, -- NULL where the file was deleted
    PRIMARY KEY (conversation, revision, path)
) STRICT, WITHOUT ROWID;

CREATE INDEX workspace_files_by_content ON workspace_files (content);

-- These name a revision. Without one, a turn's files are in `modules` and a grade's are its turn's.
ALTER TABLE turns ADD COLUMN workspace INTEGER;
ALTER TABLE turn_grades ADD COLUMN workspace INTEGER;

-- A text of JSON, for a check whose cases are known by name.
ALTER TABLE check_results ADD COLUMN case_names INTEGER REFERENCES texts;

CREATE INDEX check_results_by_case_names ON check_results (case_names) WHERE case_names IS NOT NULL;
