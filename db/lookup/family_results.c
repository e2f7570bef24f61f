#include "db/lookup/family_results.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/json_text.h"
#include "db/lookup/failure_results.h"
#include "db/lookup/rule.h"
#include "db/lookup/shipped.h"
#include "db/store/cross_times.h"
#include "db/store/evidence_json.h"
#include "db/store/keys.h"
#include "db/store/revisions.h"
#include "db/store/sql.h"
#include "db/store/timestamp.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct {
    family_results *results;
    store *store;
    bool is_shipped;
    bool is_current;
    ARRAY(problem_results) problems; /* In the order of `ids`. */
    problem_ids ids;
    size_t visited; /* The position of the problem whose winners are coming. */
    text scratch;
    config_keys keys;
    cross_time_list times;
} loader;

known_config *family_results_know(family_results *results, const config *config, error *err) {
    known_config *known = map_get(&results->by_config, config, sizeof *config);
    if (known) {
        return known;
    }
    known = arena_new(&results->arena, known_config, 1, err);
    TRY_OR(known && map_put(&results->by_config, config, sizeof *config, known, err), return NULL);
    *known = (known_config){.config = *config, .choice = -1};
    return known;
}

static known_config *add_choice(family_results *results, const config *config, error *err) {
    known_config *known = family_results_know(results, config, err);
    if (!known || known->json) {
        return known;
    }
    text json = {0};
    text_take_json(&json, config_to_json(results->family, config));
    known->json = text_check(&json, err) ? arena_string(&results->arena, json.data, err) : NULL;
    text_free(&json);
    return known->json && array_push(&results->choices, known, err) ? known : NULL;
}

bool other_code_may_answer(const winner *winner, const family *family, bool is_current) {
    bool has_sources = family->sources && family->sources->content;
    bool is_built_in = has_sources && !family->origin;
    return (is_current && !has_sources) || !winner->environment.hex[0] ||
           (is_built_in && winner->evidence.checks_version == 0);
}

static const int64_t *keep_evidence(family_results *results, const evidence *evidence, error *err) {
    size_t count = results->family->dimension_count;
    int64_t *row = arena_new(&results->arena, int64_t, TUNER_EVIDENCE_WIDTH(count, results->family->buffer_count), err);
    TRY_OR(row, return NULL);

    bool is_limited = evidence_limits_shapes(evidence);
    for (size_t i = 0; i < count; i++) {
        row[i] = is_limited ? MAX(evidence->least.values[i], -INT64_MAX) : -INT64_MAX;
        row[count + i] = is_limited ? MAX(evidence->most.values[i], -INT64_MAX) : INT64_MAX;
    }
    row[2 * count] = is_limited && evidence->most_volume < 0x1p63 ? (int64_t)evidence->most_volume : INT64_MAX;
    row[2 * count + 1] = evidence->checks_version > 0;
    for (size_t i = 0; i < results->family->buffer_count; i++) {
        row[2 * count + 2 + i] = results->promised[i] ? MAX(results->promised[i], evidence->alignments[i]) : 0;
    }
    return row;
}

static const char *keep_measured(loader *loader, const winner *winner, error *err) {
    text *json = &loader->scratch;
    text_truncate(json, 0);
    text_take_json(json,
                   json_pack("{s:o, s:o, s:o, s:f, s:s, s:s*}", "gpu", json_string_nocheck(winner->gpu.name), "shape",
                             shape_to_json(loader->results->family, &winner->shape), "time_us",
                             winner->timing.time_us > 0 ? json_real(winner->timing.time_us) : json_null(), "spread_us",
                             winner->timing.spread_us, "at", timestamp_format(winner->decided_at).text, "interconnect",
                             winner->interconnect ? interconnect_names[winner->interconnect] : NULL));
    return text_check(json, err) ? arena_string(&loader->results->arena, json->data, err) : NULL;
}

/* Most problems have one winner, so a longer list is simply made anew. */
static stored_winner *grow_winners(arena *arena, problem_results *problem, error *err) {
    stored_winner *winners = arena_new(arena, stored_winner, problem->winner_count + 1, err);
    TRY_OR(winners, return NULL);
    for (size_t i = 0; i < problem->winner_count; i++) {
        winners[i] = problem->winners[i];
    }
    problem->winners = winners;
    return &winners[problem->winner_count++];
}

static bool keep_times(loader *loader, const winner *winner, stored_winner *kept, error *err) {
    family_results *results = loader->results;
    TRY(cross_times_of_winner(loader->store, results->family, winner, &loader->keys, &loader->times, err));
    if (loader->times.count == 0) {
        return true;
    }

    known_time *times = arena_new(&results->arena, known_time, loader->times.count, err);
    TRY(kept->times = times);
    for (; kept->time_count < loader->times.count; kept->time_count++) {
        const cross_time *timed = &loader->times.items[kept->time_count];
        times[kept->time_count] = (known_time){family_results_know(results, &timed->config, err), timed->time_us};
        TRY(times[kept->time_count].config);
    }
    return true;
}

static bool add_winner(const winner *winner, void *context, error *err) {
    loader *loader = context;
    family_results *results = loader->results;
    if (!winner->exists || winner->failing) {
        return true;
    }
    while (loader->ids.items[loader->visited] != winner->problem_id) {
        loader->visited++;
    }

    bool holds = winner_variant_holds(winner, results->family);
    if (loader->is_shipped && !holds) {
        return true;
    }

    stored_winner *added = grow_winners(&results->arena, &loader->problems.items[loader->visited], err);
    TRY(added);
    *added = (stored_winner){
        .l2 = winner->l2,
        .interconnect = winner->interconnect,
        .decided_at = winner->decided_at,
        .is_same_code = holds,
        .is_set_aside = !holds && !other_code_may_answer(winner, results->family, loader->is_current),
        .status = {winner->verified && holds, !winner->newest_environment || !holds, winner->pinned, loader->is_shipped,
                   NULL},
        .time_us = winner->timing.time_us,
    };
    TRY(keep_times(loader, winner, added, err));
    TRY(added->config = add_choice(results, &winner->config, err));
    TRY(added->evidence = keep_evidence(results, &winner->evidence, err));
    return (added->status.measured_json = keep_measured(loader, winner, err)) != NULL;
}

#define SELECT_PROBLEMS                                                                                                \
    "SELECT problems.id, gpus.name, sm_count, shape FROM gpus CROSS JOIN problems ON gpu_id = gpus.id "
#define OF_FAMILY "WHERE family_id = (SELECT id FROM families WHERE name = ?) "

static bool add_problem(loader *loader, const rows *rows, error *err) {
    family_results *results = loader->results;
    int model = gpus_position(&results->gpus, row_string(rows, 1), row_int(rows, 2));
    shape shape;
    if (model < 0 || !key_to_shape(results->family, row_string(rows, 3), &shape)) {
        return true;
    }

    int64_t *values = arena_new(&results->arena, int64_t, results->family->dimension_count, err);
    TRY(values);
    memcpy(values, shape.values, results->family->dimension_count * sizeof *values);
    problem_results added = {.id = row_integer(rows, 0), .model = (size_t)model, .shape = values};
    return array_push(&loader->problems, added, err) && array_push(&loader->ids, added.id, err);
}

static bool add_problems(loader *loader, sql query, error *err) {
    rows rows = sql_rows(loader->store, query, err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        ok = add_problem(loader, &rows, err);
    }
    return rows_close(&rows) && ok;
}

static int compare_problems(const void *first, const void *second, void *dimension_count) {
    const problem_results *a = first;
    const problem_results *b = second;
    int order = ORDER(a->model, b->model);
    for (size_t i = 0; order == 0 && i < *(const size_t *)dimension_count; i++) {
        order = ORDER(a->shape[i], b->shape[i]);
    }
    return order;
}

/* Merges from the back, in place. */
static bool merge_problems(loader *loader, error *err) {
    __typeof__(loader->results->problems) *all = &loader->results->problems;
    size_t dimension_count = loader->results->family->dimension_count;
    problem_results *added = loader->problems.items;
    size_t added_left = loader->problems.count;
    if (added_left == 0) {
        return true;
    }
    qsort_r(added, added_left, sizeof *added, compare_problems, &dimension_count);
    TRY(array_reserve(&all->items, &all->capacity, all->count + added_left, sizeof *added, err));

    size_t old_left = all->count;
    all->count += added_left;
    for (size_t end = all->count; added_left > 0; end--) {
        bool old_is_last =
            old_left > 0 && compare_problems(&all->items[old_left - 1], &added[added_left - 1], &dimension_count) > 0;
        all->items[end - 1] = old_is_last ? all->items[--old_left] : added[--added_left];
    }
    return true;
}

static bool read_listed(loader *loader, error *err) {
    family_results *results = loader->results;
    TRY(revisions_is_current(loader->store, results->family, &loader->is_current, err));
    TRY(selection_visit(loader->store, results->family, &loader->ids, add_winner, loader, err));
    for (size_t i = 0; i < loader->problems.count; i++) {
        TRY(failure_results_read(results, loader->store, &loader->problems.items[i], err));
        if (loader->is_shipped) {
            loader->problems.items[i].id = 0;
        }
    }
    return failure_results_find_wrongs(results, loader->store, err) && merge_problems(loader, err);
}

/* Releases the loader. */
static bool finish(loader *loader, bool ok, error *err) {
    ok = ok && read_listed(loader, err);
    free(loader->problems.items);
    free(loader->ids.items);
    text_free(&loader->scratch);
    config_keys_free(&loader->keys);
    free(loader->times.items);
    return ok;
}

/* Where the type depends on the shape or the configuration, the size of an element is left unsaid. */
static int64_t promised_alignment(const buffer *buffer) {
    if (!buffer_is_operand(buffer) || buffer->alignment > 0) {
        return buffer_is_operand(buffer) ? buffer->alignment : 0;
    }
    bindings none = {0};
    arena lists = {0};
    value name;
    element_type type;
    error ignored;
    bool is_fixed = !expr_uses(buffer->type) && expr_evaluate(buffer->type, &none, &lists, &name, &ignored) &&
                    name.kind == VALUE_STRING;
    int64_t result = is_fixed && element_parse(name.string, &type, &ignored) ? (int64_t)element_size(type) : 1;
    arena_free(&lists);
    return MAX(result, 1);
}

static bool load_from(loader loader, const shape *only, error *err) {
    const family *family = loader.results->family;
    value name = value_string(family->name);
    if (!only) {
        return finish(&loader, add_problems(&loader, SQL(SELECT_PROBLEMS OF_FAMILY, name), err), err);
    }
    key_of_shape(family, only, &loader.scratch);
    sql query = SQL(SELECT_PROBLEMS OF_FAMILY "AND shape = ?", name, value_string(loader.scratch.data));
    return finish(&loader, text_check(&loader.scratch, err) && add_problems(&loader, query, err), err);
}

static bool load_shipped(family_results *results, const shape *only, error *err) {
    TRY(gpus_add_shipped(&results->gpus, err));
    store *shipped = shipped_open(err);
    bool ok = shipped && store_begin(shipped, STORE_READ, err) &&
              store_end(shipped, load_from((loader){results, shipped, .is_shipped = true}, only, err), err);
    store_close(shipped);

    for (size_t i = 0; i < results->choices.count; i++) {
        results->choices.items[i]->wrongs_are_known = false; /* The database may know of more. */
    }
    return ok;
}

static bool copy_gpus(const gpu_list *gpus, gpu_list *result, error *err) {
    *result = (gpu_list){.has_shipped = gpus->has_shipped, .shipped_count = gpus->shipped_count};
    for (size_t i = 0; i < gpus->count; i++) {
        TRY(array_push(result, gpus->items[i], err));
    }
    return true;
}

bool family_results_load(family_results *results, store *store, const family *family, const gpu_list *gpus,
                         const shape *only, error *err) {
    *results = (family_results){.family = family};
    bool is_covered = shipped_covers(family->name);
    gpu_list own = gpus_own(gpus);
    TRY(copy_gpus(is_covered ? gpus : &own, &results->gpus, err));
    for (size_t i = 0; i < family->buffer_count; i++) {
        results->promised[i] = promised_alignment(&family->buffers[i]);
    }
    for (size_t i = 0; i < family->default_count; i++) {
        TRY(add_choice(results, &family->defaults[i].config, err));
    }

    TRY(!is_covered || load_shipped(results, only, err));
    return load_from((loader){.results = results, .store = store}, only, err);
}

static int compare_ids(const void *a, const void *b) {
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

bool family_results_reread(family_results *results, store *store, const problem_ids *changed, error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < results->problems.count; i++) {
        const problem_results *problem = &results->problems.items[i];
        if (!bsearch(&problem->id, changed->items, changed->count, sizeof(int64_t), compare_ids)) {
            results->problems.items[kept++] = *problem;
        }
    }
    results->reread_count += results->problems.count - kept;
    results->problems.count = kept;

    loader loader = {.results = results, .store = store};
    bool ok = true;
    for (size_t i = 0; ok && i < changed->count; i++) {
        ok = add_problems(&loader, SQL(SELECT_PROBLEMS "WHERE problems.id = ?", value_int(changed->items[i])), err);
    }
    return finish(&loader, ok, err);
}

void family_results_free(family_results *results) {
    free(results->gpus.items);
    free(results->problems.items);
    free(results->choices.items);
    map_free(&results->by_key);
    map_free(&results->by_config);
    arena_free(&results->arena);
}
