/* One family's results for one state of L2 and one interconnect, laid out as the tables that rule.h searches. */
#ifndef DB_LOOKUP_RANKING_H
#define DB_LOOKUP_RANKING_H

#include "db/lookup/rule.h"
#include "db/lookup/winner_status.h"
#include "kernels/model/trial.h"

struct family_results;

typedef struct {
    const family *family;
    tuner_table rule;

    /* Every configuration that can be an answer, sorted. The rule knows them by position. */
    const config *choices;
    const char **choices_json;
    size_t choice_count;

    /* The winners of all models, one after another, and a status for each of these rows. */
    const int64_t *winner_cells;
    const winner_status **winners;
    size_t winner_count;

    const tuner_rows *set_aside; /* By model, the shapes whose only winner is of other code. Each row ends in 0. */

    /* Both are NULL but for ranking_keep_best. The first is by choice. */
    const bool *is_kept;
    const char *limit_note;
} ranking;

static inline bool ranking_keeps(const ranking *ranking, int64_t choice) {
    return !ranking->is_kept || ranking->is_kept[choice];
}

/* The choice that is the family's default at this position. */
static inline int64_t ranking_default_choice(const ranking *ranking, size_t position) {
    return tuner_default_row(&ranking->rule, position)[0];
}

/*
 * Where `link` has no winner at a shape, the strongest link that has one stands in. The ranking must not move. It lives
 * in the arena, and borrows from that of the results.
 */
bool ranking_lay_out(struct family_results *results, l2_state l2, interconnect link, arena *arena, ranking *result,
                     error *err);

#endif
