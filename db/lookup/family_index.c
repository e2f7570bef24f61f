#include "db/lookup/family_index.h"

#include <stdlib.h>

#include "db/lookup/family_results.h"
#include "db/store/families.h"

typedef struct index_source {
    int holders;
    const family_index *latest;
    family *owned;
    family_results results;
} index_source;

static bool lay_out_rankings(family_index *index, interconnect link, ranking *rankings, error *err) {
    for (l2_state l2 = 0; l2 < L2_STATE_COUNT; l2++) {
        TRY(ranking_lay_out(&index->source->results, l2, link, &index->arena, &rankings[l2], err));
    }
    return true;
}

static bool lay_out(family_index *index, error *err) {
    const family_results *results = &index->source->results;
    index->family = results->family;
    index->gpus = results->gpus;
    TRY(lay_out_rankings(index, INTERCONNECT_NONE, index->rankings, err));

    unsigned links = 0;
    for (size_t i = 0; i < results->problems.count; i++) {
        const problem_results *problem = &results->problems.items[i];
        for (size_t j = 0; j < problem->winner_count; j++) {
            links |= 1U << problem->winners[j].interconnect;
        }
    }
    /* The strongest link's are those that are already there. */
    for (links &= links - 1; links != 0; links &= links - 1) {
        interconnect link = (interconnect)__builtin_ctz(links);
        TRY(index->by_link[link] = arena_new(&index->arena, ranking, L2_STATE_COUNT, err));
        TRY(lay_out_rankings(index, link, index->by_link[link], err));
    }
    index->source->latest = index;
    return true;
}

const ranking *family_index_ranking(const family_index *index, l2_state l2, interconnect link) {
    return index->by_link[link] ? &index->by_link[link][l2] : &index->rankings[l2];
}

static family_index *keep_if(bool ok, family_index *index) {
    family_index_free(ok ? NULL : index);
    return ok ? index : NULL;
}

family_index *family_index_borrowing(store *store, const family *family, const gpu_list *gpus, const shape *shape,
                                     error *err) {
    family_index *index = calloc(1, sizeof *index);
    if (!index || !(index->source = calloc(1, sizeof *index->source))) {
        free(index);
        error_out_of_memory(err);
        return NULL;
    }
    index->source->holders = 1;

    bool ok = store_begin(store, STORE_READ, err) &&
              store_end(store, family_results_load(&index->source->results, store, family, gpus, shape, err), err);
    return keep_if(ok && lay_out(index, err), index);
}

family_index *family_index_build(store *store, family *family, const gpu_list *gpus, error *err) {
    family_index *index = family_index_borrowing(store, family, gpus, NULL, err);
    if (index) {
        index->source->owned = family;
    } else {
        family_free(family);
    }
    return index;
}

family_index *family_index_load(store *store, const char *family_name, const gpu_list *gpus, error *err) {
    family *family = families_load(store, family_name, err);
    return family ? family_index_build(store, family, gpus, err) : NULL;
}

/* What was reread stays in memory, so a line of indexes starts afresh once that outweighs the rest. */
bool family_index_can_update(const family_index *earlier) {
    const family_results *results = &earlier->source->results;
    return earlier->source->latest == earlier && results->reread_count <= results->problems.count + 100;
}

family_index *family_index_update(store *store, const family_index *earlier, const problem_ids *changed, error *err) {
    family_index *index = calloc(1, sizeof *index);
    if (!index) {
        error_out_of_memory(err);
        return NULL;
    }
    index->source = earlier->source;
    index->source->holders++;
    index->source->latest = NULL;
    return keep_if(family_results_reread(&index->source->results, store, changed, err) && lay_out(index, err), index);
}

void family_index_free(family_index *index) {
    if (!index) {
        return;
    }
    index_source *source = index->source;
    source->latest = source->latest == index ? NULL : source->latest;
    if (--source->holders == 0) {
        family_results_free(&source->results);
        family_free(source->owned);
        free(source);
    }
    arena_free(&index->arena);
    free(index);
}
