#include "db/lookup/family_index.h"

#include <stdlib.h>
#include <string.h>

#include "db/lookup/ranking.h"
#include "db/store/families.h"
#include "kernels/model/problem.h"

enum {
    CAPABILITY_LIMIT = 1000
};

static int allows(const void *context, const tuner_gpu *gpu, const int64_t *shape, int64_t choice) {
    const ranking *ranking = context;
    problem problem = {
        .family = ranking->family,
        .gpu = {"", gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit},
    };
    memcpy(problem.shape.values, shape, ranking->family->dimension_count * sizeof *shape);
    return problem_allows(&problem, &ranking->choices[choice], NULL);
}

/* gpu_typical as a table: the capabilities that it knows, then its answer for any other. Returns the count. */
static size_t list_typical(tuner_gpu *typical) {
    gpu_model other = gpu_typical(0);
    size_t count = 0;
    for (int capability = 1; capability <= CAPABILITY_LIMIT; capability++) {
        gpu_model card = capability < CAPABILITY_LIMIT ? gpu_typical(capability) : other;
        bool known = card.sm_count != other.sm_count || card.shared_memory_limit != other.shared_memory_limit;
        if (typical && (known || capability == CAPABILITY_LIMIT)) {
            typical[count] = (tuner_gpu){"", known ? capability : 0, card.sm_count, card.shared_memory_limit};
        }
        count += known;
    }
    return count + 1;
}

static bool load_rankings(store *store, family_index *index, error *err) {
    const family *family = index->family;
    tuner_gpu *typical = arena_new(&index->arena, tuner_gpu, list_typical(NULL), err);
    tuner_table rule = {
        .dimension_count = family->dimension_count,
        .typical = typical,
        .typical_count = list_typical(typical),
        .allows = allows,
    };
    for (size_t i = 0; i < family->dimension_count; i++) {
        rule.exact_dimensions |= (unsigned)family->dimensions[i].exact << i;
    }

    bool ok = typical != NULL;
    for (l2_state l2 = 0; ok && l2 < L2_STATE_COUNT; l2++) {
        rule.context = &index->rankings[l2];
        index->rankings[l2] = (ranking){.family = family, .rule = rule};
        ok = ranking_load(store, index, l2, err);
    }
    return ok;
}

family_index *family_index_build(store *store, family *family, const gpu_list *gpus, error *err) {
    family_index *index = calloc(1, sizeof *index);
    if (!index) {
        family_free(family);
        error_out_of_memory(err);
        return NULL;
    }
    index->family = family;

    bool ok = true;
    for (size_t i = 0; ok && i < gpus->count; i++) {
        ok = array_push(&index->gpus, gpus->items[i], err);
    }
    if (ok && store_begin(store, STORE_READ, err) && store_end(store, load_rankings(store, index, err), err)) {
        return index;
    }
    family_index_free(index);
    return NULL;
}

family_index *family_index_load(store *store, const char *family_name, const gpu_list *gpus, error *err) {
    family *family = families_load(store, family_name, err);
    return family ? family_index_build(store, family, gpus, err) : NULL;
}

void family_index_free(family_index *index) {
    if (index) {
        family_free(index->family);
        free(index->gpus.items);
        arena_free(&index->arena);
        free(index);
    }
}
