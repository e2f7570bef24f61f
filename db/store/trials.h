/* Every variant that was tried, and how it ended. */
#ifndef DB_STORE_TRIALS_H
#define DB_STORE_TRIALS_H

#include "db/store/runs.h"
#include "kernels/model/problem.h"

/*
 * A trial that failed also bars its variant from answers at its shape, until a later one passes there. One that was
 * wrong or crashed bars it from every shape at which it has not passed.
 */
bool trials_add(const run *run, const trial *trial, error *err);

/* Returning false, with an error, stops the iteration. A visitor may read the store, but not write to it. */
typedef bool trial_visitor(const trial *trial, void *context, error *err);

/*
 * Oldest first, from every revision: the caller compares `trial->variant`. Configurations that the family no longer
 * lists are left out. `environment` is a fingerprint, or NULL for any.
 */
bool trials_visit(store *store, const problem *problem, l2_state l2, const digest *environment, trial_visitor *visitor,
                  void *context, error *err);

/* Those that the run need not repeat: from its own environment, and over the same kind of link between its cards. */
bool trials_visit_comparable(const run *run, const problem *problem, l2_state l2, trial_visitor *visitor, void *context,
                             error *err);

/* Where this configuration has failed under the run's revision, on any GPU. */
typedef bool failure_visitor(const shape *shape, outcome outcome, void *context, error *err);
bool trials_visit_failures(const run *run, const config *config, failure_visitor *visitor, void *context, error *err);

/* Each configuration that has crashed under the run's revision, anywhere. */
typedef bool config_visitor(const config *config, void *context, error *err);
bool trials_visit_crashed(const run *run, config_visitor *visitor, void *context, error *err);

#endif
