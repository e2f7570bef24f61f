-- Times are microseconds since 1970, in UTC. Shapes and configurations are compact JSON objects with sorted keys.
-- A digest is 32 hexadecimal digits, or empty for none.

CREATE TABLE families (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    generation INTEGER NOT NULL DEFAULT 0 -- Grows whenever an answer may have changed; see the triggers.
);

-- A family's current revision is the one adopted last.
CREATE TABLE revisions (
    id INTEGER PRIMARY KEY,
    family_id INTEGER NOT NULL REFERENCES families,
    digest TEXT NOT NULL UNIQUE,
    content TEXT NOT NULL,
    adopted_at INTEGER NOT NULL
);
CREATE INDEX revisions_by_family ON revisions (family_id, adopted_at, digest);

CREATE VIEW current_revisions AS
SELECT revisions.*, families.name AS family, families.generation
FROM families JOIN revisions ON revisions.id =
    (SELECT id FROM revisions WHERE family_id = families.id ORDER BY adopted_at DESC, digest DESC LIMIT 1);

CREATE TABLE gpus (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL COLLATE NOCASE,
    sm_count INTEGER NOT NULL,
    compute_capability INTEGER NOT NULL,
    shared_memory_limit INTEGER NOT NULL,
    environment TEXT NOT NULL DEFAULT '', -- The newest; see environments.h.
    environment_since INTEGER NOT NULL DEFAULT 0,
    environment_replaces TEXT NOT NULL DEFAULT '', -- What a card that moved to it had used before.
    environment_used_here INTEGER NOT NULL DEFAULT 0, -- By a run that wrote to this very file.
    gb_per_s REAL NOT NULL DEFAULT 0, -- The measured roofline, or 0.
    tflop_per_s REAL NOT NULL DEFAULT 0,
    UNIQUE (name, sm_count)
);

-- What imports have said was a model's newest environment. Each is weighed once, so that a repeat changes nothing.
CREATE TABLE claims (
    gpu_id INTEGER NOT NULL REFERENCES gpus,
    environment TEXT NOT NULL,
    since INTEGER NOT NULL,
    replaces TEXT NOT NULL,
    with_run INTEGER NOT NULL,
    PRIMARY KEY (gpu_id, environment, since, replaces, with_run)
) WITHOUT ROWID;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE, -- The same in every database that the run reaches.
    revision_id INTEGER NOT NULL REFERENCES revisions,
    gpu_id INTEGER NOT NULL REFERENCES gpus,
    environment TEXT NOT NULL, -- Empty for another tuner's results.
    nvrtc TEXT NOT NULL,
    driver TEXT NOT NULL,
    method TEXT NOT NULL,
    card_uuid TEXT NOT NULL,
    sm_clock_mhz INTEGER NOT NULL,
    memory_clock_mhz INTEGER NOT NULL,
    power_limit_w INTEGER NOT NULL,
    interconnect TEXT, -- NULL for one rank.
    strategy TEXT NOT NULL,
    seed INTEGER NOT NULL, -- Its 64 bits, read as signed.
    started_at INTEGER NOT NULL,
    finished_at INTEGER
);
CREATE INDEX runs_by_environment ON runs (environment);

CREATE TABLE problems (
    id INTEGER PRIMARY KEY,
    family_id INTEGER NOT NULL REFERENCES families,
    gpu_id INTEGER NOT NULL REFERENCES gpus,
    shape TEXT NOT NULL,
    UNIQUE (family_id, gpu_id, shape)
);

-- Nothing refers to a trial, and no answer depends on one, so old ones may be dropped.
CREATE TABLE trials (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL REFERENCES runs,
    sequence INTEGER NOT NULL,
    problem_id INTEGER NOT NULL REFERENCES problems,
    l2 TEXT NOT NULL,
    config TEXT NOT NULL,
    variant TEXT NOT NULL,
    outcome TEXT NOT NULL,
    time_us REAL NOT NULL,
    spread_us REAL NOT NULL,
    samples INTEGER NOT NULL,
    disturbed INTEGER NOT NULL,
    registers INTEGER NOT NULL,
    spill_bytes INTEGER NOT NULL,
    detail TEXT NOT NULL,
    at INTEGER NOT NULL,
    UNIQUE (run_id, sequence)
);
CREATE INDEX trials_by_problem ON trials (problem_id, l2);

-- The latest word on each configuration that has ever failed or won at a problem. All but 'ok' bar it from answers.
CREATE TABLE verdicts (
    problem_id INTEGER NOT NULL REFERENCES problems,
    config TEXT NOT NULL,
    run_id INTEGER NOT NULL REFERENCES runs,
    variant TEXT NOT NULL,
    outcome TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (problem_id, config)
) WITHOUT ROWID;

-- The history of winners. Rows are never removed.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    problem_id INTEGER NOT NULL REFERENCES problems,
    l2 TEXT NOT NULL,
    kind TEXT NOT NULL,
    config TEXT NOT NULL,
    variant TEXT NOT NULL,
    time_us REAL NOT NULL,
    spread_us REAL NOT NULL,
    samples INTEGER NOT NULL,
    disturbed INTEGER NOT NULL,
    default_time_us REAL NOT NULL,
    verified INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    adopted INTEGER NOT NULL, -- 0 for a challenger that lost.
    profile TEXT, -- A JSON object.
    at INTEGER NOT NULL,
    UNIQUE (problem_id, l2, at, run_id)
);

-- The decision in force. One of kind 'failed' leaves the problem without a winner.
CREATE TABLE winners (
    problem_id INTEGER NOT NULL REFERENCES problems,
    l2 TEXT NOT NULL,
    decision_id INTEGER NOT NULL UNIQUE REFERENCES decisions,
    PRIMARY KEY (problem_id, l2)
) WITHOUT ROWID;

-- A failure counts against a decision if it is of the same variant, and not from an older environment.
CREATE VIEW decision_details AS
SELECT decisions.*, problems.family_id, problems.gpu_id, problems.shape,
       gpus.name AS gpu, gpus.sm_count, gpus.compute_capability, gpus.shared_memory_limit,
       gpus.environment AS newest_environment, runs.uid AS run, runs.environment, runs.card_uuid,
       runs.interconnect, revisions.digest AS revision,
       EXISTS (SELECT 1 FROM verdicts JOIN runs AS failed ON failed.id = verdicts.run_id
               WHERE problem_id = problems.id AND config = decisions.config AND variant = decisions.variant
                 AND outcome != 'ok'
                 AND (failed.environment IN ('', gpus.environment) OR runs.environment != gpus.environment)) AS failing
FROM problems
JOIN decisions ON decisions.problem_id = problems.id
JOIN gpus ON gpus.id = problems.gpu_id
JOIN runs ON runs.id = decisions.run_id
JOIN revisions ON revisions.id = runs.revision_id;

-- Queries that found no exact answer.
CREATE TABLE misses (
    family TEXT NOT NULL,
    gpu TEXT NOT NULL COLLATE NOCASE,
    sm_count INTEGER NOT NULL,
    shape TEXT NOT NULL,
    l2 TEXT NOT NULL,
    count INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    UNIQUE (family, gpu, sm_count, shape, l2)
);

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    request TEXT NOT NULL, -- A JSON object.
    state TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    device INTEGER,
    progress TEXT NOT NULL DEFAULT '',
    log TEXT NOT NULL DEFAULT '',
    result TEXT, -- A JSON document.
    created_at INTEGER NOT NULL,
    started_at INTEGER,
    finished_at INTEGER
);
CREATE INDEX jobs_by_state ON jobs (state);

CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    body TEXT NOT NULL, -- A JSON object.
    at INTEGER NOT NULL
);

CREATE TRIGGER revision_added AFTER INSERT ON revisions BEGIN
    UPDATE families SET generation = generation + 1 WHERE id = new.family_id;
END;
CREATE TRIGGER revision_adopted AFTER UPDATE ON revisions BEGIN
    UPDATE families SET generation = generation + 1 WHERE id = new.family_id;
END;
CREATE TRIGGER gpu_added AFTER INSERT ON gpus BEGIN
    UPDATE families SET generation = generation + 1;
END;
CREATE TRIGGER gpu_changed AFTER UPDATE OF environment, compute_capability, shared_memory_limit ON gpus BEGIN
    UPDATE families SET generation = generation + 1;
END;
CREATE TRIGGER verdict_added AFTER INSERT ON verdicts BEGIN
    UPDATE families SET generation = generation + 1
    WHERE id = (SELECT family_id FROM problems WHERE id = new.problem_id);
END;
CREATE TRIGGER verdict_changed AFTER UPDATE ON verdicts WHEN old.outcome != 'ok' OR new.outcome != 'ok' BEGIN
    UPDATE families SET generation = generation + 1
    WHERE id = (SELECT family_id FROM problems WHERE id = new.problem_id);
END;
CREATE TRIGGER winner_added AFTER INSERT ON winners BEGIN
    UPDATE families SET generation = generation + 1
    WHERE id = (SELECT family_id FROM problems WHERE id = new.problem_id);
END;
CREATE TRIGGER winner_changed AFTER UPDATE ON winners BEGIN
    UPDATE families SET generation = generation + 1
    WHERE id = (SELECT family_id FROM problems WHERE id = new.problem_id);
END;
