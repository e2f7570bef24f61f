#include "db/lookup/ranking.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "db/lookup/failure_results.h"
#include "db/lookup/launch_check.h"
#include "db/lookup/samples.h"

enum {
    CAPABILITY_LIMIT = 1000
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct {
    const problem_results *problem;
    const stored_winner *winner;
} ranked_winner;

typedef ARRAY(int64_t) cell_list;

typedef struct {
    family_results *results;
    l2_state l2;
    interconnect link;
    arena *arena;
    ranking *ranking;
    tuner_model *models;
    ARRAY(ranked_winner) winners;
    ARRAY(ranked_winner) set_aside;
} layout;

static problem problem_asked(const ranking *ranking, const tuner_gpu *gpu, const int64_t *shape) {
    problem result = {ranking->family, .gpu = {"", gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit}};
    memcpy(result.shape.values, shape, ranking->family->dimension_count * sizeof *shape);
    return result;
}

static int allows(const void *context, const tuner_gpu *gpu, const int64_t *shape, int64_t choice) {
    const ranking *ranking = context;
    problem problem = problem_asked(ranking, gpu, shape);
    return ranking_keeps(ranking, choice) && problem_allows(&problem, &ranking->choices[choice], NULL);
}

static int launches(const void *context, const tuner_gpu *gpu, const int64_t *shape, int64_t choice) {
    const ranking *ranking = context;
    problem problem = problem_asked(ranking, gpu, shape);
    return launches_fit(&problem, &ranking->choices[choice]);
}

static size_t find_default(const void *context, const tuner_gpu *gpu, const int64_t *shape, size_t first) {
    problem problem = problem_asked(context, gpu, shape);
    return problem_next_default(&problem, first);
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

static bool describe_family(layout *layout, error *err) {
    const family *family = layout->results->family;
    const gpu_list *gpus = &layout->results->gpus;
    tuner_gpu *typical = arena_new(layout->arena, tuner_gpu, list_typical(NULL), err);
    TRY(typical && (layout->models = arena_new(layout->arena, tuner_model, gpus->count, err)));
    for (size_t i = 0; i < gpus->count; i++) {
        const gpu_model *gpu = &gpus->items[i];
        layout->models[i].gpu =
            (tuner_gpu){gpu->name, gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit};
    }

    *layout->ranking = (ranking){.family = family};
    tuner_table *rule = &layout->ranking->rule;
    *rule = (tuner_table){
        .dimension_count = family->dimension_count,
        .buffer_count = family->buffer_count,
        .models = layout->models,
        .model_count = gpus->count,
        .typical = typical,
        .typical_count = list_typical(typical),
        .default_count = family->default_count,
        .find_default = find_default,
        .allows = allows,
        .launches = launches,
        .context = layout->ranking,
    };
    for (size_t i = 0; i < family->dimension_count; i++) {
        rule->exact_dimensions |= (unsigned)family->dimensions[i].exact << i;
    }
    return true;
}

/* Two stored shapes read as one once a dimension with a default is added, so even one link may have two winners. */
static bool is_preferred(const stored_winner *a, const stored_winner *b, interconnect link) {
    int order = ORDER(b->is_set_aside, a->is_set_aside);
    order = order ? order : ORDER(a->is_same_code, b->is_same_code);
    order = order ? order : ORDER(a->interconnect == link, b->interconnect == link);
    order = order ? order : ORDER(b->interconnect, a->interconnect);
    order = order ? order : ORDER(b->status.shipped, a->status.shipped);
    order = order ? order : ORDER(a->status.pinned, b->status.pinned);
    return (order ? order : ORDER(a->decided_at, b->decided_at)) > 0;
}

static bool is_same_problem(const problem_results *a, const problem_results *b, size_t dimension_count) {
    return a->model == b->model && memcmp(a->shape, b->shape, dimension_count * sizeof *a->shape) == 0;
}

static bool choose_winners(layout *layout, error *err) {
    const problem_results *problems = layout->results->problems.items;
    size_t count = layout->results->problems.count;
    ranked_winner best = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < problems[i].winner_count; j++) {
            const stored_winner *winner = &problems[i].winners[j];
            bool is_barred = (!winner->is_same_code || winner->status.shipped) && winner->config->was_wrong;
            if (winner->l2 == layout->l2 && !is_barred &&
                (!best.winner || is_preferred(winner, best.winner, layout->link))) {
                best = (ranked_winner){&problems[i], winner};
            }
        }
        if (best.winner && (i + 1 == count ||
                            !is_same_problem(&problems[i], &problems[i + 1], layout->ranking->rule.dimension_count))) {
            TRY(best.winner->is_set_aside ? array_push(&layout->set_aside, best, err)
                                          : array_push(&layout->winners, best, err));
            best = (ranked_winner){0};
        }
    }
    return true;
}

static int compare_configs(const void *first, const void *second) {
    const config *a = &(*(const known_config *const *)first)->config;
    const config *b = &(*(const known_config *const *)second)->config;
    int order = 0;
    for (size_t i = 0; order == 0 && i < FAMILY_MAX_PARAMETERS; i++) {
        order = ORDER(a->index[i], b->index[i]);
    }
    return order;
}

static bool number_choices(layout *layout, error *err) {
    family_results *results = layout->results;
    known_config **known = results->choices.items;
    size_t count = results->choices.count;
    config *choices = arena_new(layout->arena, config, count, err);
    const char **choices_json = arena_new(layout->arena, const char *, count, err);
    unsigned char *suspect = arena_new(layout->arena, unsigned char, count, err);
    TRY(choices && choices_json && suspect);

    for (size_t i = 0; i < count; i++) {
        known[i]->choice = -1;
    }
    for (size_t i = 0; i < results->family->default_count; i++) {
        known_config *fallback = family_results_know(results, &results->family->defaults[i].config, err);
        TRY(fallback);
        fallback->choice = 0;
    }
    for (size_t i = 0; i < layout->winners.count; i++) {
        layout->winners.items[i].winner->config->choice = 0;
    }
    qsort(known, count, sizeof(void *), compare_configs);

    ranking *ranking = layout->ranking;
    for (size_t i = 0; i < count; i++) {
        if (known[i]->choice == 0) {
            size_t choice = ranking->choice_count++;
            known[i]->choice = (int64_t)choice;
            choices[choice] = known[i]->config;
            choices_json[choice] = known[i]->json;
            suspect[choice] = known[i]->was_wrong;
        }
    }
    ranking->choices = choices;
    ranking->choices_json = choices_json;
    ranking->rule.suspect = suspect;
    return true;
}

/* Writes the row at `cells`, as the next of `rows`, and returns where the one after it goes. */
static int64_t *append_row(const int64_t *shape, size_t dimension_count, int64_t choice, tuner_rows *rows,
                           int64_t *cells) {
    memcpy(cells, shape, dimension_count * sizeof *cells);
    cells[dimension_count] = choice;
    rows->cells = rows->count++ == 0 ? cells : rows->cells;
    return cells + dimension_count + 1;
}

/* What earlier code got wrong at one shape is not carried to others on the strength of that code's evidence. */
static void copy_evidence(const ranked_winner *ranked, size_t dimension_count, size_t width, int64_t *row) {
    memcpy(row, ranked->winner->evidence, width * sizeof *row);
    if (!ranked->winner->is_same_code && ranked->winner->config->was_wrong_earlier) {
        memcpy(row, ranked->problem->shape, dimension_count * sizeof *row);
        memcpy(row + dimension_count, ranked->problem->shape, dimension_count * sizeof *row);
    }
}

static bool lay_out_winners(layout *layout, error *err) {
    ranking *ranking = layout->ranking;
    size_t dimension_count = ranking->rule.dimension_count;
    size_t width = TUNER_EVIDENCE_WIDTH(dimension_count, ranking->rule.buffer_count);
    size_t count = layout->winners.count;
    int64_t *cells = arena_new(layout->arena, int64_t, count * (dimension_count + 1), err);
    int64_t *evidence = arena_new(layout->arena, int64_t, count * width, err);
    TRY(cells && evidence && (ranking->winners = arena_new(layout->arena, const winner_status *, count, err)));
    ranking->winner_cells = cells;
    ranking->winner_count = count;

    for (size_t i = 0; i < count; i++, evidence += width) {
        const ranked_winner *ranked = &layout->winners.items[i];
        tuner_model *model = &layout->models[ranked->problem->model];
        model->evidence = model->evidence ? model->evidence : evidence;
        copy_evidence(ranked, dimension_count, width, evidence);
        cells =
            append_row(ranked->problem->shape, dimension_count, ranked->winner->config->choice, &model->winners, cells);
        ranking->winners[i] = &ranked->winner->status;
    }
    return true;
}

static bool lay_out_samples(layout *layout, error *err) {
    const stored_winner **winners = calloc(layout->winners.count + 1, sizeof(void *));
    TRY(winners || error_out_of_memory(err));
    for (size_t i = 0; i < layout->winners.count; i++) {
        winners[i] = layout->winners.items[i].winner;
    }

    bool ok = true;
    for (size_t i = 0, first = 0; ok && i < layout->ranking->rule.model_count; i++) {
        ok = samples_lay_out(layout->ranking, winners + first, &layout->models[i], layout->arena, err);
        first += layout->models[i].winners.count;
    }
    free(winners);
    return ok;
}

/* A default's alignments are the manifest's promise, raised to whatever it was found to need where it is a winner. */
static bool lay_out_defaults(layout *layout, error *err) {
    const family *family = layout->results->family;
    tuner_table *rule = &layout->ranking->rule;
    size_t width = 2 + rule->buffer_count;
    int64_t *row = arena_new(layout->arena, int64_t, family->default_count * width, err);
    TRY(rule->defaults = row);

    for (size_t i = 0; i < family->default_count; i++, row += width) {
        const known_config *fallback = family_results_know(layout->results, &family->defaults[i].config, err);
        TRY(fallback);
        row[0] = fallback->choice;
        memcpy(row + 2, layout->results->promised, rule->buffer_count * sizeof *row);
        for (size_t j = 0; j < layout->winners.count; j++) {
            const stored_winner *winner = layout->winners.items[j].winner;
            for (size_t k = 1; winner->config == fallback && k < width; k++) {
                row[k] = MAX(row[k], winner->evidence[2 * rule->dimension_count + k]);
            }
        }
    }
    return true;
}

static bool lay_out_set_aside(layout *layout, error *err) {
    size_t dimension_count = layout->ranking->rule.dimension_count;
    tuner_rows *by_model = arena_new(layout->arena, tuner_rows, layout->ranking->rule.model_count, err);
    int64_t *cells = arena_new(layout->arena, int64_t, layout->set_aside.count * (dimension_count + 1), err);
    TRY(by_model && cells);
    for (size_t i = 0; i < layout->set_aside.count; i++) {
        const problem_results *problem = layout->set_aside.items[i].problem;
        cells = append_row(problem->shape, dimension_count, 0, &by_model[problem->model], cells);
    }
    layout->ranking->set_aside = by_model;
    return true;
}

static bool push_row(cell_list *cells, const int64_t *shape, size_t dimension_count, int64_t choice, error *err) {
    for (size_t i = 0; i < dimension_count; i++) {
        TRY(array_push(cells, shape[i], err));
    }
    return array_push(cells, choice, err);
}

static int compare_rows(const void *a, const void *b, void *width) {
    int order = 0;
    for (size_t i = 0; order == 0 && i < *(const size_t *)width; i++) {
        order = ORDER(((const int64_t *)a)[i], ((const int64_t *)b)[i]);
    }
    return order;
}

/* Empties the list. */
static bool keep_rows(layout *layout, cell_list *cells, tuner_rows *result, error *err) {
    size_t width = layout->ranking->rule.dimension_count + 1;
    if (cells->count == 0) {
        return true;
    }
    int64_t *kept = arena_new(layout->arena, int64_t, cells->count, err);
    TRY(kept);
    memcpy(kept, cells->items, cells->count * sizeof *kept);
    *result = (tuner_rows){kept, cells->count / width};
    qsort_r(kept, result->count, width * sizeof *kept, compare_rows, &width);
    cells->count = 0;
    return true;
}

/* A choice that was ever wrong needs rows for where it has passed, and any other for where it fails. */
static bool gather_failures(layout *layout, const problem_results *problem, cell_list *failures, cell_list *passes,
                            error *err) {
    for (size_t i = 0; i < problem->failure_count; i++) {
        failure_history *failure = &problem->failures[i];
        const known_config *config = failure->config;
        failure_state wanted = config->was_wrong ? FAILURE_PASSED_SINCE : FAILURE_STANDS;
        if (config->choice >= 0 && failure_results_judge(layout->results, problem, failure) == wanted) {
            TRY(push_row(config->was_wrong ? passes : failures, problem->shape, layout->ranking->rule.dimension_count,
                         config->choice, err));
        }
    }
    return true;
}

static bool lay_out_failures(layout *layout, error *err) {
    const problem_results *problems = layout->results->problems.items;
    size_t count = layout->results->problems.count;
    cell_list failures = {0};
    cell_list passes = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = gather_failures(layout, &problems[i], &failures, &passes, err);
        if (ok && (i + 1 == count || problems[i + 1].model != problems[i].model)) {
            tuner_model *model = &layout->models[problems[i].model];
            ok = keep_rows(layout, &failures, &model->failures, err) && keep_rows(layout, &passes, &model->passes, err);
        }
    }
    free(failures.items);
    free(passes.items);
    return ok;
}

static bool lay_out(layout *layout, error *err) {
    TRY(describe_family(layout, err));
    TRY(choose_winners(layout, err));
    TRY(number_choices(layout, err));
    TRY(lay_out_winners(layout, err));
    TRY(lay_out_samples(layout, err));
    TRY(lay_out_defaults(layout, err));
    TRY(lay_out_set_aside(layout, err));
    return lay_out_failures(layout, err);
}

bool ranking_lay_out(family_results *results, l2_state l2, interconnect link, arena *arena, ranking *result,
                     error *err) {
    layout layout = {.results = results, .l2 = l2, .link = link, .arena = arena, .ranking = result};
    bool ok = lay_out(&layout, err);
    free(layout.winners.items);
    free(layout.set_aside.items);
    return ok;
}
