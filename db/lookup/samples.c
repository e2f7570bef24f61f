#include "db/lookup/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/lookup/losses.h"
#include "db/lookup/metric.h"

/* A pin says that the times mislead, so its shape speaks for the pinned configuration alone. */
static size_t write_losses(const stored_winner *winner, int32_t *losses) {
    fastest_choices fastest = {0};
    for (size_t i = 0; !winner->status.pinned && i < winner->time_count; i++) {
        const known_time *timed = &winner->times[i];
        if (timed->config->choice >= 0 && !timed->config->was_wrong) {
            fastest_choices_offer(&fastest, (int32_t)timed->config->choice,
                                  timed->time_us > 0 ? timed->time_us : INFINITY);
        }
    }

    /* A winner that is not among them came later, and beat the best. */
    double best_us = fastest.count > 0 ? fmin(fastest.items[0].time_us, winner->time_us) : winner->time_us;
    fastest_choices_offer(&fastest, (int32_t)winner->config->choice, best_us > 0 ? best_us : 1);
    return losses_write(&fastest, losses);
}

static bool fit_weights(const tuner_table *table, const tuner_model *model, int32_t *weights, error *err) {
    ARRAY(timed_shape) timed = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < model->winners.count; i++) {
        timed_shape own = {model->winners.cells + i * (table->dimension_count + 1), tuner_losses_of(table, model, i)};
        ok = own.losses[2] == TUNER_LAST || array_push(&timed, own, err);
    }
    ok = ok && metric_fit(timed.items, timed.count, table->dimension_count, table->exact_dimensions, weights, err);
    free(timed.items);
    return ok;
}

bool samples_lay_out(const ranking *ranking, const stored_winner *const *winners, tuner_model *model, arena *arena,
                     error *err) {
    size_t count = model->winners.count;
    size_t dimension_count = ranking->rule.dimension_count;
    size_t time_count = 0;
    for (size_t i = 0; i < count; i++) {
        time_count += winners[i]->time_count;
    }
    if (time_count == 0 || dimension_count == 0) {
        return true;
    }

    size_t width = TUNER_SAMPLE_WIDTH(dimension_count);
    int32_t *weights = arena_new(arena, int32_t, dimension_count * TUNER_WEIGHT_COUNT, err);
    int32_t *rows = arena_new(arena, int32_t, count * width, err);
    int32_t *losses = arena_new(arena, int32_t, 2 * time_count + 3 * count, err);
    int32_t *first_winners = arena_new(arena, int32_t, ranking->choice_count, err);
    TRY(weights && rows && losses && first_winners);
    model->samples = (tuner_samples){weights, rows, losses, first_winners};

    for (size_t i = 0, length = 0; i < count; i++) {
        rows[(i + 1) * width - 2] = (int32_t)length;
        length += write_losses(winners[i], losses + length);
    }
    TRY(fit_weights(&ranking->rule, model, weights, err));

    memset(first_winners, -1, ranking->choice_count * sizeof *first_winners);
    for (size_t i = count; i-- > 0;) {
        tuner_place(model->winners.cells + i * (dimension_count + 1), weights, dimension_count, rows + i * width);
        rows[(i + 1) * width - 1] = first_winners[winners[i]->config->choice];
        first_winners[winners[i]->config->choice] = (int32_t)i;
    }
    return true;
}

size_t samples_loss_count(const tuner_table *table, const tuner_model *model) {
    const int32_t *last = tuner_losses_of(table, model, model->winners.count - 1);
    while (*last != TUNER_LAST) {
        last += 2;
    }
    return (size_t)(last + 1 - model->samples.losses);
}
