/* Work to interrupt, and what must be left of it. */
#ifndef TESTS_DURABILITY_WORKLOAD_H
#define TESTS_DURABILITY_WORKLOAD_H

#include "tests/api/server/served.h"
#include "tests/db/fixture.h"

enum {
    WORKLOAD_CONFIGS = 8
};

/* Installs the family `negate` for the test driver in a new test_folder, and gives that folder. */
const char *workload_install(void);

/* An export of the family `tile` with these many trials, and the winner, at one shape. */
const char *workload_upload(int n, int trial_count);

/* Programs that start from now on have test_disk.c preloaded for this folder. NULL ends that. */
void workload_use_test_disk(const char *folder);

/* Of a query that gives one number. */
long workload_count(const char *database, const char *query);

void assert_whole(const char *database);

/* `negate` has a winner at this n, and each configuration was tried once. */
void assert_tuned_once(const char *database, int n);

#endif
