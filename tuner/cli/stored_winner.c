#include "tuner/cli/stored_winner.h"

#include <stdlib.h>

#include "db/lookup/answer.h"

bool stored_winner_find(store *store, const problem *problem, l2_state l2, stored_winner *result, error *err) {
    const gpu_model *gpu = &problem->gpu;
    query asked = {
        .gpu = {gpu->name, gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit},
        .whole_name = true,
        .shape = problem->shape,
        .l2 = l2,
    };
    gpu_list gpus = {0};
    family_index *index =
        gpus_load(store, &gpus, err) ? family_index_borrowing(store, problem->family, &gpus, NULL, err) : NULL;

    answer found;
    *result = (stored_winner){0};
    bool is_answered = index && answer_find(index, &asked, &found, err);
    if (is_answered && found.match != TUNER_MATCH_DEFAULT) {
        *result = (stored_winner){true, found.match == TUNER_MATCH_EXACT, found.ranking->choices[found.choice]};
    }

    bool ok = is_answered || (index && err->code == ERROR_NOT_FOUND);
    family_index_free(index);
    free(gpus.items);
    return ok;
}
