/* Nights on the test driver, and their reports. */
#ifndef TESTS_TUNER_NIGHTLY_FIXTURE_H
#define TESTS_TUNER_NIGHTLY_FIXTURE_H

#include "tests/api/server/served.h"
#include "tests/db/fixture.h"
#include "tests/support/families.h"
#include "tests/support/gpu.h"

#define FOUR_SHAPES "[{`n`: 1000}, {`n`: 2000}, {`n`: 3000}, {`n`: 4000}]"

typedef struct {
    const char *folder; /* Of the family, and of $TUNER_DB. */
    const char *plan;
} workspace;

/*
 * The family `negate` with these shapes, and a plan for it with these further members. At n = 1000 k, it has the
 * configurations US = 100 k + 50 and 100 k + 20. The budget is never the limit.
 */
workspace workspace_create(const char *shapes, const char *plan_members);

/* Writes the manifest again, with other values for US, or with other changes. */
void workspace_change(workspace local, const char *shapes, const char *durations, const char *changes);

/* Runs a night with --json, asserts its exit status, and gives summarize_report. */
#define run_nightly(status, ...)                                                                                       \
    summarize_report(assert_exit(run_tuner("nightly", "--json", "--jobs=2", __VA_ARGS__), status).out)

/* "1000 improved untuned US=120; " for each result: its n, verdict, reason and winner. */
const char *summarize_report(const char *json);

/* Makes kernels of this duration wait. Gives the file whose removal lets them go on. */
const char *hold_kernels(workspace local, int duration_us);
void await_held(const char *hold, size_t count);

/* Serves a database with the token, at an address or, for NULL, on a free port. */
served serve_database(workspace local, const char *database, const char *url);

/* How many files fit a pattern. */
size_t count_files(const char *pattern);

#endif
