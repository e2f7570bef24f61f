/* The part of family_results.h that reads verdicts, and judges whether they speak of this code. */
#ifndef DB_LOOKUP_FAILURE_RESULTS_H
#define DB_LOOKUP_FAILURE_RESULTS_H

#include "db/lookup/family_results.h"

/* Fills in the problem's `failures`. */
bool failure_results_read(family_results *results, store *store, problem_results *problem, error *err);

/* Finds out which of the choices were ever wrong, at any problem of the family. */
bool failure_results_find_wrongs(family_results *results, store *store, error *err);

/* It is judged when first asked, since that can take a fingerprint. */
failure_state failure_results_judge(const family_results *results, const problem_results *problem,
                                    failure_history *failure);

#endif
