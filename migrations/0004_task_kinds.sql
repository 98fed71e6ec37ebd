-- JSON: what runs the task's tests. Until now the suite's name chose that.
ALTER TABLE tasks ADD COLUMN kind TEXT;

-- JSON: what the task holds for one protocol alone. A new protocol needs no column of its own.
ALTER TABLE tasks ADD COLUMN extras TEXT;

UPDATE tasks SET
    extras = json_object('codeif', json(codeif), 'mtsec', json(mtsec)),
    kind = json_object('python-function', (
        SELECT CASE
            WHEN name IN ('starter', 'codeif-starter', 'mtsec-starter') THEN 'bare'
            WHEN name = 'codeif-repo' THEN 'projects'
            ELSE 'packages'
        END FROM suites WHERE suites.id = tasks.suite
    ));
