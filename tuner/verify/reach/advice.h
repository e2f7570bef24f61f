/* Guesses the constraint that a manifest lacks, by trying a few more shapes. */
#ifndef TUNER_VERIFY_REACH_ADVICE_H
#define TUNER_VERIFY_REACH_ADVICE_H

#include "tuner/verify/reach/runner.h"

/*
 * Appends a condition on the shape, such as "n % 4 == 0", that holds where the variant passed and not where it failed.
 * With `blames_all`, it names every dimension that differs, and does not try which of them is the cause.
 */
bool advice_find_condition(const check_runner *runner, const shape *passed, const shape *failed, bool blames_all,
                           text *out, error *err);

/* Appends a constraint that asks for the condition only of configurations like this one. */
void advice_spell_constraint(const family *family, const config *config, const char *condition, text *out);

#endif
