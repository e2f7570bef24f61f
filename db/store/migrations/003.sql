-- What the tuning of a range measures beside its winners; see cross_times.h and ranges.h.

-- A run numbers the configurations that it times at many shapes, so that each is spelt once.
CREATE TABLE timed_configs (
    run_id INTEGER NOT NULL REFERENCES runs,
    number INTEGER NOT NULL,
    config TEXT NOT NULL,
    PRIMARY KEY (run_id, number)
) WITHOUT ROWID;

-- Only the latest row of each revision is kept.
CREATE TABLE cross_times (
    id INTEGER PRIMARY KEY,
    problem_id INTEGER NOT NULL REFERENCES problems,
    l2 TEXT NOT NULL,
    interconnect TEXT NOT NULL, -- That of its run, or 'none'.
    revision_id INTEGER NOT NULL REFERENCES revisions, -- That of its run.
    run_id INTEGER NOT NULL REFERENCES runs,
    times_ns TEXT NOT NULL, -- A JSON object, by the numbers of its run. 0 for a failure.
    searched INTEGER NOT NULL,
    at INTEGER NOT NULL,
    UNIQUE (problem_id, l2, interconnect, revision_id)
);
CREATE TRIGGER cross_times_added AFTER INSERT ON cross_times BEGIN
    INSERT INTO changes (family_id, problem_id) SELECT family_id, id FROM problems WHERE id = new.problem_id;
END;
CREATE TRIGGER cross_times_changed AFTER UPDATE ON cross_times BEGIN
    INSERT INTO changes (family_id, problem_id) SELECT family_id, id FROM problems WHERE id = new.problem_id;
END;

CREATE TABLE ranges (
    run_id INTEGER NOT NULL REFERENCES runs,
    l2 TEXT NOT NULL,
    bounds TEXT NOT NULL, -- A JSON object with sorted keys.
    held_out TEXT, -- A JSON object, or NULL before the run has come that far.
    at INTEGER NOT NULL,
    PRIMARY KEY (run_id, l2, bounds)
) WITHOUT ROWID;

-- Of each range, the latest row for every revision and GPU model. One that was scored comes before one that was not.
CREATE VIEW latest_ranges AS SELECT * FROM (
    SELECT ranges.*, family_id, revision_id, gpu_id, interconnect, row_number() OVER (
        PARTITION BY revision_id, gpu_id, interconnect, l2, bounds ORDER BY held_out IS NULL, at DESC, uid DESC
    ) AS place
    FROM ranges JOIN runs ON runs.id = run_id JOIN revisions ON revisions.id = revision_id
) WHERE place = 1;
