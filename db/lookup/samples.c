#include "db/lookup/samples.h"

#include <math.h>
#include <string.h>

#include "db/lookup/losses.h"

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
    int32_t *rows = arena_new(arena, int32_t, count * width, err);
    int32_t *losses = arena_new(arena, int32_t, 2 * time_count + 3 * count, err);
    int32_t *first_winners = arena_new(arena, int32_t, ranking->choice_count, err);
    TRY(rows && losses && first_winners);
    model->samples = (tuner_samples){rows, losses, first_winners};

    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < dimension_count; j++) {
            rows[i * width + j] = tuner_place(model->winners.cells[i * (dimension_count + 1) + j]);
        }
        int32_t own[LOSSES_MAX_LENGTH];
        size_t own_length = write_losses(winners[i], own);
        memcpy(losses + length, own, own_length * sizeof *own);
        rows[i * width + dimension_count] = (int32_t)length;
        length += own_length;
    }

    memset(first_winners, -1, ranking->choice_count * sizeof *first_winners);
    for (size_t i = count; i-- > 0;) {
        rows[i * width + dimension_count + 1] = first_winners[winners[i]->config->choice];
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
