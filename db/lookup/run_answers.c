#include "db/lookup/run_answers.h"

#include <stdlib.h>

#include "db/lookup/family_index.h"

bool answers_for_run(const run *run, l2_state l2, problem_answer *answers, size_t count, error *err) {
    gpu_list gpus = {0};
    family_index *index =
        gpus_load(run->store, &gpus, err) ? family_index_borrowing(run->store, run->family, &gpus, NULL, err) : NULL;
    free(gpus.items);
    TRY(index);

    const ranking *ranking = family_index_ranking(index, l2, run->interconnect);
    for (problem_answer *answer = answers; answer < answers + count; answer++) {
        const gpu_model *gpu = &answer->problem.gpu;
        tuner_gpu asked = {gpu->name, gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit};
        tuner_search search;
        answer->match = tuner_find(&ranking->rule, &asked, answer->problem.shape.values, NULL, &search);
        answer->config = ranking->choices[search.choice];
    }
    family_index_free(index);
    return true;
}
