#include "tuner/search/acquisition.h"

/* Kernels have cliffs and lone peaks that a smooth model does not expect, so its deviations are too small. */
static const double DEVIATION_FACTOR = 1.8;

/* Over the fastest so far, whose merit is 1. */
static double expected_improvement(prediction prediction) {
    double deviation = DEVIATION_FACTOR * prediction.deviation;
    double z = (prediction.mean - 1) / deviation;
    return deviation * (z * erfc(-z / M_SQRT2) / 2 + exp(-z * z / 2) / sqrt(2 * M_PI));
}

static bool score_batch(acquisition *acquisition, const config *batch, size_t count) {
    prediction predictions[GAUSSIAN_BATCH];
    surrogate_predict(acquisition->model, batch, count, predictions);

    bool lead_changed = false;
    for (size_t i = 0; i < count; i++) {
        double improvement = expected_improvement(predictions[i]);
        if (improvement > acquisition->best_improvement) {
            acquisition->has_leader = lead_changed = true;
            acquisition->leader = batch[i];
            acquisition->best_improvement = improvement;
        }
    }
    return lead_changed;
}

bool acquisition_consider(acquisition *acquisition, const config *candidates, size_t count) {
    bool lead_changed = false;
    config batch[GAUSSIAN_BATCH];
    size_t batch_size = 0;
    for (size_t i = 0; i < count; i++) {
        if (!history_find(acquisition->tried, &candidates[i])) {
            batch[batch_size++] = candidates[i];
        }
        if (batch_size == GAUSSIAN_BATCH || (batch_size > 0 && i + 1 == count)) {
            lead_changed |= score_batch(acquisition, batch, batch_size);
            batch_size = 0;
        }
    }
    return lead_changed;
}
