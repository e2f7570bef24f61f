/* Assertions on libtuner's calls, and a family to run. */
#ifndef TESTS_API_C_CALLS_H
#define TESTS_API_C_CALLS_H

#include "api/c/tuner.h"
#include "tests/support/families.h"
#include "tests/support/gpu.h"

/* Both call `function` with a tuner_error after these arguments. */
#define assert_succeeds(function, ...) assert_fails(TUNER_OK, "", function, __VA_ARGS__)
#define assert_fails(status, part, function, ...)                                                                      \
    do {                                                                                                               \
        tuner_error told = {""};                                                                                       \
        check_call(function(__VA_ARGS__, &told), status, &told, part, __FILE__, __LINE__);                             \
    } while (0)
void check_call(tuner_status got, tuner_status expected, const tuner_error *told, const char *part, const char *file,
                int line);

/*
 * Gives the folder of the family `add`: y = x + TIMES * addend, for n floats, with x aligned to 16 bytes. TIMES is 1
 * by default, or 2 where n is a multiple of 64; the scalar `addend` is 1.
 */
const char *write_add_family(void);

/* Makes this configuration the winner in $TUNER_DB. */
void store_winner(const char *family_folder, const gpu_model *gpu, const char *shape, const char *config);

/* The same, with evidence for the first dimension from `least` to `most`, and this alignment of every operand. */
void store_checked_winner(const char *family_folder, const gpu_model *gpu, const char *shape, const char *config,
                          int64_t least, int64_t most, uint16_t alignment);

tuner_results *open_results(const char *path);

#endif
