#include "db/lookup/ranking.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_text.h"
#include "db/store/keys.h"
#include "db/store/sql.h"
#include "db/store/timestamp.h"
#include "db/store/winners.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

/* A winner or a failure, on its way to becoming a row. */
typedef struct {
    size_t model;
    shape shape;
    int64_t choice;
} entry;

typedef struct {
    entry entry;
    winner winner;
    bool variant_holds;
} candidate;

typedef struct {
    store *store;
    family_index *index;
    ranking *ranking;
    ARRAY(candidate) candidates;
    ARRAY(entry) failures;
    json_t *choice_by_key; /* Failures repeat few configurations, so each key is parsed once. */
} loader;

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_places(const void *first, const void *second) {
    const entry *a = first;
    const entry *b = second;
    int order = ORDER(a->model, b->model);
    for (size_t i = 0; order == 0 && i < FAMILY_MAX_DIMENSIONS; i++) {
        order = ORDER(a->shape.values[i], b->shape.values[i]);
    }
    return order;
}

static int compare_entries(const void *a, const void *b) {
    int order = compare_places(a, b);
    return order ? order : ORDER(((const entry *)a)->choice, ((const entry *)b)->choice);
}

/* Two stored shapes read as one once a dimension with a default is added. The pinned, then the later, comes first. */
static int compare_candidates(const void *first, const void *second) {
    const winner *a = &((const candidate *)first)->winner;
    const winner *b = &((const candidate *)second)->winner;
    int order = compare_places(first, second);
    order = order ? order : ORDER(b->pinned, a->pinned);
    return order ? order : ORDER(b->decided_at, a->decided_at);
}

static int compare_configs(const void *a, const void *b) {
    int order = 0;
    for (size_t i = 0; order == 0 && i < FAMILY_MAX_PARAMETERS; i++) {
        order = ORDER(((const config *)a)->index[i], ((const config *)b)->index[i]);
    }
    return order;
}

/* Sorts by `order`, keeps the first of each run that `identity` finds equal, and returns how many are left. */
static size_t sort_distinct(void *items, size_t count, size_t size, comparison_fn_t order, comparison_fn_t identity) {
    if (count == 0) {
        return 0;
    }
    qsort(items, count, size, order);

    char *bytes = items;
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (identity(bytes + (kept - 1) * size, bytes + i * size) != 0) {
            memmove(bytes + kept++ * size, bytes + i * size, size);
        }
    }
    return kept;
}

static bool collect_winner(const winner *winner, void *context, error *err) {
    loader *loader = context;
    int model = gpus_position(&loader->index->gpus, winner->gpu.name, winner->gpu.sm_count);
    if (model < 0) {
        return true;
    }
    candidate found = {
        {(size_t)model, winner->shape, 0}, *winner, winner_variant_holds(winner, loader->ranking->family)};
    return array_push(&loader->candidates, found, err);
}

/* -1 for a configuration that is never an answer. */
static int64_t find_choice(const ranking *ranking, const config *wanted) {
    const config *found = bsearch(wanted, ranking->choices, ranking->choice_count, sizeof *wanted, compare_configs);
    return found ? found - ranking->choices : -1;
}

/* Releases the node. */
static const char *keep_json(json_t *node, arena *arena, error *err) {
    text json = {0};
    text_take_json(&json, node);
    const char *kept = text_check(&json, err) ? arena_string(arena, json.data, err) : NULL;
    text_free(&json);
    return kept;
}

static bool list_choices(loader *loader, error *err) {
    ranking *ranking = loader->ranking;
    arena *arena = &loader->index->arena;
    size_t count = loader->candidates.count;
    config *choices = arena_new(arena, config, count + 1, err);
    ranking->choices_json = arena_new(arena, const char *, count + 1, err);
    if (!choices || !ranking->choices_json) {
        return false;
    }

    for (size_t i = 0; i < count; i++) {
        choices[i] = loader->candidates.items[i].winner.config;
    }
    choices[count] = ranking->family->default_config;
    ranking->choices = choices;
    ranking->choice_count = sort_distinct(choices, count + 1, sizeof *choices, compare_configs, compare_configs);

    ranking->rule.default_choice = find_choice(ranking, &ranking->family->default_config);
    for (size_t i = 0; i < count; i++) {
        candidate *candidate = &loader->candidates.items[i];
        candidate->entry.choice = find_choice(ranking, &candidate->winner.config);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < ranking->choice_count; i++) {
        ranking->choices_json[i] = keep_json(config_to_json(ranking->family, &choices[i]), arena, err);
        ok = ranking->choices_json[i] != NULL;
    }
    return ok;
}

static int64_t choice_of_key(loader *loader, const char *key) {
    const json_t *known = json_object_get(loader->choice_by_key, key);
    if (known) {
        return json_integer_value(known);
    }
    config parsed;
    int64_t choice = key_to_config(loader->ranking->family, key, &parsed) ? find_choice(loader->ranking, &parsed) : -1;
    json_object_set_new(loader->choice_by_key, key, json_integer(choice));
    return choice;
}

/* A failure of other code, or in an older environment, says nothing against a winner that was verified with today's. */
static bool is_overruled(const loader *loader, const entry *failure, const digest *variant, bool stale) {
    const candidate *found =
        loader->candidates.count == 0
            ? NULL
            : bsearch(failure, loader->candidates.items, loader->candidates.count, sizeof *found, compare_entries);
    return found && found->variant_holds &&
           (!digest_equal(&found->winner.variant, variant) || (stale && found->winner.newest_environment));
}

static bool collect_failures(loader *loader, error *err) {
    const family *family = loader->ranking->family;
    rows rows = sql_rows(loader->store,
                         SQL("SELECT config, gpus.name, sm_count, shape, variant, "
                             "runs.environment NOT IN ('', gpus.environment) FROM families "
                             "JOIN problems ON family_id = families.id JOIN gpus ON gpus.id = problems.gpu_id "
                             "JOIN verdicts ON problem_id = problems.id JOIN runs ON runs.id = run_id "
                             "WHERE families.name = ? AND outcome != 'ok'",
                             value_string(family->name)),
                         err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        entry failure = {.choice = choice_of_key(loader, row_string(&rows, 0))};
        int model = gpus_position(&loader->index->gpus, row_string(&rows, 1), row_int(&rows, 2));
        if (failure.choice >= 0 && model >= 0 && key_to_shape(family, row_string(&rows, 3), &failure.shape)) {
            digest variant = row_digest(&rows, 4);
            failure.model = (size_t)model;
            ok = is_overruled(loader, &failure, &variant, row_int(&rows, 5) != 0) ||
                 array_push(&loader->failures, failure, err);
        }
    }
    loader->failures.count =
        sort_distinct(loader->failures.items, loader->failures.count, sizeof(entry), compare_entries, compare_entries);
    return rows_close(&rows) && ok;
}

/* Writes the entry at `cells`, as the next of `rows`, and returns where the one after it goes. */
static int64_t *append_row(const entry *entry, size_t dimension_count, tuner_rows *rows, int64_t *cells) {
    memcpy(cells, entry->shape.values, dimension_count * sizeof *cells);
    cells[dimension_count] = entry->choice;
    rows->cells = rows->count++ == 0 ? cells : rows->cells;
    return cells + dimension_count + 1;
}

static bool lay_out_rows(loader *loader, error *err) {
    family_index *index = loader->index;
    size_t dimension_count = index->family->dimension_count;
    size_t row_count = loader->candidates.count + loader->failures.count;
    tuner_model *models = arena_new(&index->arena, tuner_model, index->gpus.count, err);
    int64_t *cells = arena_new(&index->arena, int64_t, row_count * (dimension_count + 1), err);
    if (!models || !cells) {
        return false;
    }
    loader->ranking->rule.models = models;
    loader->ranking->rule.model_count = index->gpus.count;
    loader->ranking->winner_cells = cells;

    for (size_t i = 0; i < index->gpus.count; i++) {
        const gpu_model *gpu = &index->gpus.items[i];
        models[i].gpu = (tuner_gpu){gpu->name, gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit};
    }
    for (size_t i = 0; i < loader->candidates.count; i++) {
        const entry *winner = &loader->candidates.items[i].entry;
        cells = append_row(winner, dimension_count, &models[winner->model].winners, cells);
    }
    for (size_t i = 0; i < loader->failures.count; i++) {
        const entry *failure = &loader->failures.items[i];
        cells = append_row(failure, dimension_count, &models[failure->model].failures, cells);
    }
    return true;
}

static json_t *measured_json(const family *family, const winner *winner) {
    return json_pack("{s:o, s:o, s:o, s:f, s:s, s:s*}", "gpu", json_string_nocheck(winner->gpu.name), "shape",
                     shape_to_json(family, &winner->shape), "time_us",
                     winner->timing.time_us > 0 ? json_real(winner->timing.time_us) : json_null(), "spread_us",
                     winner->timing.spread_us, "at", timestamp_format(winner->decided_at).text, "interconnect",
                     winner->interconnect ? interconnect_names[winner->interconnect] : NULL);
}

static bool describe_winners(loader *loader, error *err) {
    arena *arena = &loader->index->arena;
    winner_status *winners = arena_new(arena, winner_status, loader->candidates.count, err);
    loader->ranking->winners = winners;
    loader->ranking->winner_count = loader->candidates.count;

    bool ok = winners != NULL;
    for (size_t i = 0; ok && i < loader->candidates.count; i++) {
        const candidate *candidate = &loader->candidates.items[i];
        const winner *winner = &candidate->winner;
        winners[i] = (winner_status){
            .verified = winner->verified && candidate->variant_holds,
            .stale = !winner->newest_environment || !candidate->variant_holds,
            .pinned = winner->pinned,
            .measured_json = keep_json(measured_json(loader->ranking->family, winner), arena, err),
        };
        ok = winners[i].measured_json != NULL;
    }
    return ok;
}

bool ranking_load(store *store, family_index *index, l2_state l2, error *err) {
    loader loader = {store, index, &index->rankings[l2], .choice_by_key = json_object()};

    bool ok = winners_visit(store, index->family, l2, collect_winner, &loader, err);
    loader.candidates.count = sort_distinct(loader.candidates.items, loader.candidates.count, sizeof(candidate),
                                            compare_candidates, compare_places);
    ok = ok && list_choices(&loader, err) && collect_failures(&loader, err) && lay_out_rows(&loader, err) &&
         describe_winners(&loader, err);

    json_decref(loader.choice_by_key);
    free(loader.candidates.items);
    free(loader.failures.items);
    return ok;
}
