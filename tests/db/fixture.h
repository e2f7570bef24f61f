/* Families and stored results to test on. The times are made up, and no GPU is involved. */
#ifndef TESTS_DB_FIXTURE_H
#define TESTS_DB_FIXTURE_H

#include "db/import/import.h"
#include "db/store/trials.h"
#include "db/store/winners.h"
#include "tests/support/testing.h"

#define H100_NAME "NVIDIA H100 80GB HBM3"
#define H100 fixture_environment(H100_NAME, 90, 132)
#define H200_NVL fixture_environment("NVIDIA H200 NVL", 90, 130)
#define A100 fixture_environment("NVIDIA A100-SXM4-80GB", 80, 108)

environment fixture_environment(const char *name, int compute_capability, int sm_count);

/*
 * The family "tile", in a new folder under `folder`.
 *   shape:      m (1 by default), n (from 0), layout (row by default, or column)
 *   parameters: BLOCK (64, 128, 256), VECTOR (1, 4), SCALE (0.5, 1.0); the default is 128, 1, 1.0
 *   constraint: n % VECTOR == 0
 * Another `source` changes every variant; another `description` changes the revision alone.
 */
family *fixture_tile_with(const char *folder, const char *source, const char *description);
family *fixture_tile(const char *folder);

/* A family with nothing to run, from the members of its manifest, written with ` for ". */
family *fixture_family(const char *name, const char *members);

/* $TUNER_DB, which test_folder sets. */
const char *fixture_database(void);

/* A run with a store of its own. A NULL path is $TUNER_DB. */
run fixture_begin(const char *path, const family *family, environment environment);
void fixture_end(const run *run);

trial fixture_trial(const run *run, const char *shape, const char *config, outcome outcome, double time_us);
void fixture_fail(const run *run, const char *shape, const char *config);
void fixture_decide(const run *run, decision_kind kind, const trial *trial);

/* Adds the trial, and makes it the winner. */
void fixture_win(const run *run, const char *shape, const char *config, double time_us);

/* The same, for a winner that has had a winner's checks. */
void fixture_win_checked(const run *run, const char *shape, const char *config, double time_us, evidence evidence);

/* Stores these as the shape's cross-measurements. A NULL configuration ends them. The second also lets the first win.
 */
typedef struct {
    const char *config;
    double time_us;
} fixture_time;
void fixture_put_times(const run *run, const char *shape, const fixture_time *times);
void fixture_win_timed(const run *run, const char *shape, const fixture_time *times);

/* A whole run with one winner. */
void fixture_tune(const char *path, const family *family, environment environment, const char *shape,
                  const char *config, double time_us);

/* The lookup's JSON with ` for ", or its error's message. `gpu` may be NULL. */
const char *fixture_best(const char *path, const char *family_name, const char *gpu, const char *shape);

/* What `tuner export` would write. */
const char *fixture_export(const char *path, const char *format, bool trials);

/* What `tuner import` would do with this content, which must succeed. */
import_summary fixture_import(const char *path, const char *content);

/* What `tuner revisions --use` would do. */
void fixture_choose(const char *path, const char *family_name, const char *revision);

/* The first column of a query's first row, by plain SQLite. */
const char *fixture_sql(const char *path, const char *statements);

char *fixture_backticks(const char *json);

#endif
