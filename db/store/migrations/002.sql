-- A winner becomes a function of the history and of a revision, so that code and interconnects do not displace each
-- other, and the order in which results arrive decides nothing.

DROP TRIGGER revision_added;
DROP TRIGGER revision_adopted;
DROP TRIGGER gpu_added;
DROP TRIGGER gpu_changed;
DROP TRIGGER verdict_added;
DROP TRIGGER verdict_changed;
DROP TRIGGER winner_added;
DROP TRIGGER winner_changed;
DROP VIEW decision_details;

-- Revisions; see revisions.h. adopted_at is now when one was first tuned anywhere, or 0 if it never was.
ALTER TABLE revisions ADD COLUMN is_current INTEGER NOT NULL DEFAULT 0;
-- When a command last made it current, or 0.
ALTER TABLE revisions ADD COLUMN chosen_at INTEGER NOT NULL DEFAULT 0;
-- The manifest that it was last tuned from into this very file. Empty if that had no path, NULL if there is none.
ALTER TABLE revisions ADD COLUMN origin TEXT;
-- A digest of the host's name and the manifest's path. Empty where there was no path.
ALTER TABLE runs ADD COLUMN checkout TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_by_revision ON runs (revision_id);

UPDATE revisions SET is_current = 1 WHERE id IN (SELECT id FROM current_revisions);
UPDATE revisions SET adopted_at = 0 WHERE adopted_at < 1000000;
UPDATE revisions SET origin = ''
WHERE id IN (SELECT revision_id FROM runs JOIN gpus ON gpus.id = gpu_id WHERE environment_used_here AND method != '');
CREATE UNIQUE INDEX current_revision_of_family ON revisions (family_id) WHERE is_current;

DROP VIEW current_revisions;
ALTER TABLE families DROP COLUMN generation;
CREATE VIEW current_revisions AS
SELECT revisions.*, families.name AS family FROM families JOIN revisions ON family_id = families.id AND is_current;

-- One revision was an edit of another. These are digests, since either may be known by name alone.
CREATE TABLE successions (
    family_id INTEGER NOT NULL REFERENCES families,
    revision TEXT NOT NULL,
    replaces TEXT NOT NULL,
    PRIMARY KEY (family_id, revision, replaces)
) WITHOUT ROWID;
CREATE INDEX successions_by_replaced ON successions (family_id, replaces);
INSERT INTO successions SELECT * FROM (
    SELECT family_id, digest, lag(digest) OVER (PARTITION BY family_id ORDER BY adopted_at, digest) AS replaces
    FROM revisions WHERE adopted_at > 0
) WHERE replaces IS NOT NULL;

-- What databases have held to be a model's newest environment. The newest follows from these; see environments.h.
DROP TABLE claims;
CREATE TABLE claims (
    gpu_id INTEGER NOT NULL REFERENCES gpus,
    since INTEGER NOT NULL,
    used_here INTEGER NOT NULL, -- By a run that wrote to this very file.
    environment TEXT NOT NULL,
    replaces TEXT NOT NULL, -- What a card that moved to it had used before.
    PRIMARY KEY (gpu_id, since, used_here, environment, replaces)
) WITHOUT ROWID;
INSERT INTO claims SELECT id, environment_since, environment_used_here, environment, environment_replaces
FROM gpus WHERE environment != '';
ALTER TABLE gpus DROP COLUMN environment_used_here;

-- When a variant last ended in each way at a problem. A pass is kept for what has failed or won there.
ALTER TABLE verdicts RENAME TO old_verdicts;
CREATE TABLE verdicts (
    problem_id INTEGER NOT NULL REFERENCES problems,
    config TEXT NOT NULL,
    variant TEXT NOT NULL,
    outcome TEXT NOT NULL,
    family_id INTEGER NOT NULL REFERENCES families,
    run_id INTEGER NOT NULL REFERENCES runs,
    at INTEGER NOT NULL,
    PRIMARY KEY (problem_id, config, variant, outcome)
) WITHOUT ROWID;
INSERT INTO verdicts
SELECT problem_id, config, variant, outcome, family_id, run_id, max(at) FROM (
    SELECT problem_id, config, variant, outcome, run_id, at FROM old_verdicts UNION ALL
    SELECT problem_id, config, variant, outcome, run_id, at FROM trials
    WHERE (problem_id, config) IN (SELECT problem_id, config FROM old_verdicts)
) JOIN problems ON problems.id = problem_id GROUP BY problem_id, config, variant, outcome;
DROP TABLE old_verdicts;
CREATE INDEX wrong_verdicts ON verdicts (family_id, config) WHERE outcome IN ('wrong', 'crashed');

-- See evidence_json.h. NULL limits nothing.
ALTER TABLE decisions ADD COLUMN evidence TEXT;
-- That of its run, or 'none'.
ALTER TABLE decisions ADD COLUMN interconnect TEXT NOT NULL DEFAULT 'none';
-- The `at` of the decision that was in force for whoever made this one, or 0.
ALTER TABLE decisions ADD COLUMN replaces_at INTEGER NOT NULL DEFAULT 0;
-- The revision for which a result of other code was pinned or unpinned. NULL for that of its run.
ALTER TABLE decisions ADD COLUMN decided_under TEXT;
-- It says nothing about the current revision. Like `adopted`, this follows from the history; see selection.h.
ALTER TABLE decisions ADD COLUMN other_code INTEGER NOT NULL DEFAULT 0;
CREATE INDEX decisions_by_time ON decisions (at);

UPDATE decisions SET interconnect = runs.interconnect FROM runs WHERE runs.id = run_id AND runs.interconnect IS NOT NULL;
UPDATE decisions SET replaces_at = coalesce((
    SELECT max(at) FROM decisions AS earlier
    WHERE earlier.problem_id = decisions.problem_id AND earlier.l2 = decisions.l2 AND earlier.at < decisions.at
      AND earlier.adopted
), 0) WHERE adopted AND at <= (
    SELECT at FROM winners JOIN decisions AS winner ON winner.id = decision_id
    WHERE winners.problem_id = decisions.problem_id AND winners.l2 = decisions.l2
);
UPDATE decisions SET decided_under = current.digest
FROM runs JOIN revisions ON revisions.id = revision_id JOIN current_revisions AS current USING (family_id)
WHERE runs.id = run_id AND runs.environment != '' AND NOT revisions.is_current AND decisions.at >= current.adopted_at
  AND decisions.id IN (SELECT decision_id FROM winners);

-- The decisions in force for the current revision. One of kind 'failed' leaves the problem without a winner.
ALTER TABLE winners RENAME TO old_winners;
CREATE TABLE winners (
    problem_id INTEGER NOT NULL REFERENCES problems,
    l2 TEXT NOT NULL,
    interconnect TEXT NOT NULL,
    decision_id INTEGER NOT NULL UNIQUE REFERENCES decisions,
    PRIMARY KEY (problem_id, l2, interconnect)
) WITHOUT ROWID;
INSERT INTO winners SELECT problem_id, l2, interconnect, id FROM decisions
WHERE id IN (SELECT decision_id FROM old_winners);
INSERT OR IGNORE INTO winners SELECT problem_id, l2, decisions.interconnect, decisions.id
FROM decisions JOIN runs ON runs.id = run_id JOIN revisions ON revisions.id = revision_id
WHERE is_current AND decisions.interconnect != 'none' ORDER BY at DESC;
UPDATE decisions SET adopted = 1 WHERE NOT adopted AND id IN (SELECT decision_id FROM winners);
DROP TABLE old_winners;

-- A decision is failing when its own code has failed at its problem, and not passed since. From an older environment,
-- only a wrong result or a crash counts against one from the newest.
CREATE VIEW decision_details AS
SELECT decisions.*, problems.family_id, problems.gpu_id, problems.shape,
       gpus.name AS gpu, gpus.sm_count, gpus.compute_capability, gpus.shared_memory_limit,
       gpus.environment AS newest_environment, runs.uid AS run, runs.environment, runs.card_uuid,
       revisions.digest AS revision,
       EXISTS (SELECT 1 FROM verdicts AS failure CROSS JOIN runs AS failed ON failed.id = failure.run_id
               WHERE failure.problem_id = problems.id AND failure.config = decisions.config AND outcome != 'ok'
                 AND (failure.variant = decisions.variant OR failed.revision_id = runs.revision_id)
                 AND (outcome IN ('wrong', 'crashed') OR failed.environment IN ('', gpus.environment)
                      OR runs.environment != gpus.environment)
                 AND NOT EXISTS (SELECT 1 FROM verdicts AS pass
                                 WHERE pass.problem_id = problems.id AND pass.config = decisions.config
                                   AND +pass.variant IN (failure.variant, decisions.variant)
                                   AND pass.outcome = 'ok' AND pass.at > failure.at)) AS failing
FROM problems
JOIN decisions ON decisions.problem_id = problems.id
JOIN gpus ON gpus.id = problems.gpu_id
JOIN runs ON runs.id = decisions.run_id
JOIN revisions ON revisions.id = runs.revision_id;

-- When a row reached this file, for pruning. 0 for one that is dated well enough by `at`.
ALTER TABLE trials ADD COLUMN stored_at INTEGER NOT NULL DEFAULT 0;
UPDATE trials SET stored_at = 1000000 * strftime('%s') WHERE at = 0;
ALTER TABLE reports ADD COLUMN stored_at INTEGER NOT NULL DEFAULT 0;
CREATE TRIGGER report_added AFTER INSERT ON reports BEGIN
    UPDATE reports SET stored_at = 1000000 * strftime('%s') WHERE id = new.id;
END;

-- The latest writes that may have changed an answer, so that a server rereads only those; see snapshot.h.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    family_id INTEGER, -- NULL for every family.
    problem_id INTEGER, -- NULL for every problem.
    token INTEGER NOT NULL DEFAULT (random()) -- Tells this file's past from that of a copy which went another way.
);
INSERT INTO changes DEFAULT VALUES;
CREATE TRIGGER change_added AFTER INSERT ON changes WHEN new.id % 1000 = 0 BEGIN
    DELETE FROM changes WHERE id < new.id - 10000;
END;

CREATE TRIGGER revision_changed AFTER UPDATE OF is_current, content ON revisions BEGIN
    INSERT INTO changes (family_id) VALUES (new.family_id);
END;
CREATE TRIGGER gpu_added AFTER INSERT ON gpus BEGIN
    INSERT INTO changes (family_id) VALUES (NULL);
END;
CREATE TRIGGER gpu_changed AFTER UPDATE ON gpus
WHEN (old.environment, old.sm_count, old.compute_capability, old.shared_memory_limit) !=
     (new.environment, new.sm_count, new.compute_capability, new.shared_memory_limit) BEGIN
    INSERT INTO changes (family_id) VALUES (NULL);
END;
CREATE TRIGGER verdict_added AFTER INSERT ON verdicts BEGIN
    INSERT INTO changes (family_id, problem_id) VALUES (new.family_id, new.problem_id);
END;
CREATE TRIGGER verdict_changed AFTER UPDATE ON verdicts BEGIN
    INSERT INTO changes (family_id, problem_id) VALUES (new.family_id, new.problem_id);
END;
CREATE TRIGGER winner_added AFTER INSERT ON winners BEGIN
    INSERT INTO changes (family_id, problem_id) SELECT family_id, id FROM problems WHERE id = new.problem_id;
END;
CREATE TRIGGER winner_changed AFTER UPDATE ON winners BEGIN
    INSERT INTO changes (family_id, problem_id) SELECT family_id, id FROM problems WHERE id = new.problem_id;
END;
CREATE TRIGGER winner_removed AFTER DELETE ON winners BEGIN
    INSERT INTO changes (family_id, problem_id) SELECT family_id, id FROM problems WHERE id = old.problem_id;
END;
