/*
 * Selects winners from the history of decisions. For one revision, a problem's decisions are replayed in the order of
 * their dates through merge_policy.h, so the result depends on what is stored, and never on when it arrived.
 *
 * A decision counts for a revision if that would run the very variant which was measured. Where none does, the
 * revision inherits the winner that its predecessors had when it was first tuned. Any other decision is other code's.
 *
 * The table `winners` holds the result for the current revision. For any other it is worked out when asked.
 */
#ifndef DB_STORE_SELECTION_H
#define DB_STORE_SELECTION_H

#include "db/store/problem_ids.h"
#include "db/store/winners.h"

/* In place of a list of problems, NULL means all of the family's. */

/* The decisions in force for `family`, problem by problem. Those of kind DECISION_FAILED come too. */
bool selection_visit(store *store, const family *family, const problem_ids *problems, winner_visitor *visitor,
                     void *context, error *err);

/*
 * Each brings the table up to date, within a writing transaction: after new decisions or verdicts, or another current
 * revision; and after a change of a model's newest environment. `family` is any revision.
 */
bool selection_update(store *store, const family *family, const problem_ids *problems, error *err);
bool selection_update_gpu(store *store, int64_t gpu_id, error *err);

#endif
