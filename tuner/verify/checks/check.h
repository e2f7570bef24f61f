/* The ways of trying to break a variant at one shape. A new check is a file of this folder, and a row of CHECKS. */
#ifndef TUNER_VERIFY_CHECKS_CHECK_H
#define TUNER_VERIFY_CHECKS_CHECK_H

#include "tuner/measure/loaded_variant.h"

typedef enum {
    FOR_TRIALS,      /* Cheap enough for every variant. */
    FOR_WINNERS,     /* For one that is about to win. */
    FOR_DELAYED_CODE /* Likewise, but its kernels must be compiled again first; see delayed_code.h. */
} check_occasion;

/* They run in this order. The last column completes "the check of ...". */
/* clang-format off */
#define CHECKS(X) \
    X(CASES,        check_cases,        FOR_TRIALS,       "the manifest's cases") \
    X(GARBAGE,      check_garbage,      FOR_TRIALS,       "stray reads") \
    X(MORE_GARBAGE, check_more_garbage, FOR_WINNERS,      "stray reads") \
    X(OTHER_INPUTS, check_other_inputs, FOR_WINNERS,      "other inputs") \
    X(FLAT_INPUTS,  check_flat_inputs,  FOR_WINNERS,      "varied inputs in place of constant ones") \
    X(KEPT_STATE,   check_kept_state,   FOR_WINNERS,      "state kept between runs") \
    X(RACES,        check_races,        FOR_WINNERS,      "races") \
    X(GUARD_PAGES,  check_guard_pages,  FOR_WINNERS,      "accesses far outside the buffers") \
    X(DELAYS,       check_delays,       FOR_DELAYED_CODE, "races with warps held up at random")

#define CHECK_ENUMERATOR(id, ...) CHECK_##id,
typedef enum {
    CHECKS(CHECK_ENUMERATOR)
    CHECK_COUNT
} check_id;
/* clang-format on */

typedef uint32_t check_set;
#define CHECK_BIT(id) ((check_set)1 << (id))

check_set checks_for(check_occasion occasion);
const char *check_title(check_id id);

typedef struct {
    const loaded_variant *variant;
    const config *config;
    const source *delayed_sources;
    double seconds; /* For all the checks of a winner together. One that repeats takes a share. */

    /* Told whether a crash, a hang or an error from now on is the variant's fault. At first it is. */
    void (*set_blame)(void *context, bool is_variant);
    void *context;
} check_subject;

/* Until one finds the variant wrong. With all ranks together. A reason without `wrong` says what was skipped. */
bool checks_run(check_set checks, const check_subject *subject, check_result *result, error *err);

/* For the checks themselves, each of which starts with a result of {0}. */
#define CHECK_DECLARATION(id, function, ...)                                                                           \
    bool function(const check_subject *subject, check_result *result, error *err);
CHECKS(CHECK_DECLARATION)

/* Whether what fails from now on proves nothing against the variant. */
void check_excuse_failures(const check_subject *subject, bool excused);

/* Adds the conditions under which the variant was wrong, if it was. */
void check_add_conditions(check_result *result, const char *format, ...) PRINTF_LIKE(2);

#endif
