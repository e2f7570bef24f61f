#include "db/lookup/fewer_configs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "kernels/model/shape.h"

enum {
    UNKNOWN_LOSS = 500, /* Of a shape at which none that is kept was timed. */
    EXCHANGE_ROUNDS = 3
};

typedef struct {
    const ranking *ranking;
    bool *is_kept; /* By choice. */
    int64_t *gains;
} selection;

/* A winner without cross-measurements knows only of itself. `own` is where that is written. */
static const int32_t *losses_at(const tuner_table *table, const tuner_model *model, size_t position, int32_t own[3]) {
    own[0] = (int32_t)model->winners.cells[(position + 1) * (table->dimension_count + 1) - 1];
    own[1] = 0;
    own[2] = TUNER_LAST;
    return model->samples.rows ? tuner_losses_of(table, model, position) : own;
}

static void add_gains(selection *selection, const int32_t *losses) {
    int32_t least = UNKNOWN_LOSS;
    for (const int32_t *pair = losses; *pair != TUNER_LAST; pair += 2) {
        least = selection->is_kept[pair[0]] ? MIN(least, pair[1]) : least;
    }
    for (const int32_t *pair = losses; *pair != TUNER_LAST; pair += 2) {
        selection->gains[pair[0]] += MAX(least - pair[1], 0);
    }
}

/* Keeps the one that lowers the total loss the most. False if none does. */
static bool keep_one_more(selection *selection) {
    const tuner_table *table = &selection->ranking->rule;
    memset(selection->gains, 0, selection->ranking->choice_count * sizeof *selection->gains);
    for (const tuner_model *model = table->models; model < table->models + table->model_count; model++) {
        for (size_t i = 0; i < model->winners.count; i++) {
            int32_t own[3];
            add_gains(selection, losses_at(table, model, i, own));
        }
    }

    size_t best = 0;
    for (size_t i = 0; i < selection->ranking->choice_count; i++) {
        best = selection->gains[i] > selection->gains[best] ? i : best;
    }
    selection->is_kept[best] |= selection->gains[best] > 0;
    return selection->gains[best] > 0;
}

/* The first that is kept is a compromise, which later ones may make needless. So each is then chosen again. */
static size_t choose_winners(selection *selection, size_t last_default, size_t most) {
    size_t count = 0;
    while (count < most && keep_one_more(selection)) {
        count++;
    }
    for (int round = 0; round < EXCHANGE_ROUNDS; round++) {
        for (size_t i = 0; i < selection->ranking->choice_count; i++) {
            if (selection->is_kept[i] && i != last_default) {
                selection->is_kept[i] = false;
                count -= !keep_one_more(selection);
            }
        }
    }
    return count;
}

/* The last default is kept in any case, and is not counted. The others get what room the winners leave. */
static size_t choose(selection *selection, size_t most) {
    const ranking *ranking = selection->ranking;
    size_t last_default = (size_t)ranking_default_choice(ranking, ranking->family->default_count - 1);
    selection->is_kept[last_default] = true;

    size_t count = choose_winners(selection, last_default, most);
    for (size_t i = 0; i < ranking->family->default_count && count < most; i++) {
        bool *is_kept = &selection->is_kept[ranking_default_choice(ranking, i)];
        count += !*is_kept;
        *is_kept = true;
    }
    return count;
}

typedef struct {
    size_t known;
    size_t unknown;
    size_t unanswered;
    double log_total;
    double worst;
    shape worst_shape;
} cost;

/* By the answer that the rule now gives at a winner's shape. */
static void add_cost(const tuner_table *table, const tuner_model *model, size_t position, cost *cost) {
    const int64_t *shape = model->winners.cells + position * (table->dimension_count + 1);
    tuner_search search;
    tuner_match match = tuner_find(table, &model->gpu, shape, NULL, &search);
    if (match == TUNER_MATCH_NONE) {
        cost->unanswered++;
        return;
    }

    int32_t own[3];
    const int32_t *pair = losses_at(table, model, position, own);
    while (*pair != TUNER_LAST && *pair != search.choice) {
        pair += 2;
    }
    if (*pair == TUNER_LAST) {
        cost->unknown++;
        return;
    }

    double ratio = match == TUNER_MATCH_EXACT ? 1 : 1 + 1e-3 * pair[1];
    cost->known++;
    cost->log_total += log(ratio);
    if (ratio > cost->worst) {
        cost->worst = ratio;
        memcpy(cost->worst_shape.values, shape, table->dimension_count * sizeof *shape);
    }
}

static void describe_cost(const ranking *ranking, size_t kept, size_t offered, text *out) {
    const tuner_table *table = &ranking->rule;
    cost cost = {0};
    for (const tuner_model *model = table->models; model < table->models + table->model_count; model++) {
        for (size_t i = 0; i < model->winners.count; i++) {
            add_cost(table, model, i, &cost);
        }
    }

    text_printf(out, "%s keeps %zu of %zu configurations, beside its %sdefault.", ranking->family->name, kept, offered,
                ranking->family->default_count > 1 ? "last " : "");
    if (cost.known > 0) {
        long mean = lround(100 * exp(cost.log_total / (double)cost.known)); /* No locale may put a comma in it. */
        long worst = lround(100 * cost.worst);
        text_printf(out, " At %zu tuned shapes they take %ld.%02ldx the winner's time, and %ld.%02ldx at worst",
                    cost.known, mean / 100, mean % 100, worst / 100, worst % 100);
        if (worst > 100) {
            text_append(out, " (");
            shape_format(ranking->family, &cost.worst_shape, out);
            text_append(out, ")");
        }
        text_append(out, ".");
    }
    if (cost.unknown > 0) {
        text_printf(out, " At %zu tuned shapes the new answer was never timed.", cost.unknown);
    }
    if (cost.unanswered > 0) {
        text_printf(out, " At %zu tuned shapes there is no answer.", cost.unanswered);
    }
}

bool ranking_keep_best(ranking *ranking, size_t most, arena *arena, error *err) {
    size_t count = ranking->choice_count;
    selection selection = {ranking, arena_new(arena, bool, count, err), arena_new(arena, int64_t, count, err)};
    TRY(selection.is_kept && selection.gains);

    size_t offered = count - 1;
    size_t kept = offered;
    if (offered > most) {
        kept = choose(&selection, most);
        ranking->is_kept = selection.is_kept;
    }

    text note = {0};
    describe_cost(ranking, kept, offered, &note);
    ranking->limit_note = text_check(&note, err) ? arena_string(arena, note.data, err) : NULL;
    text_free(&note);
    return ranking->limit_note != NULL;
}
