#include "tuner/search/surrogate.h"

#include <stdlib.h>

#include "tuner/search/model/encoding.h"

enum {
    MAX_PENDING = GAUSSIAN_MAX_POINTS / 4
};

/* The scale of speed ends at this quantile of the successes, so that one outlier cannot squeeze it. */
static const double SLOW_QUANTILE = 0.95;

/* On the scale of rank, about this many at the top count as alike. */
static const double RANK_SOFTNESS = 4;

/* The usual weight of the coordinate that holds the guide's prediction. */
static const double GUIDE_WEIGHT = 2;

struct surrogate {
    arena arena;
    encoding encoding;
    gaussian_process *process;
    const surrogate *guide;

    const history *results;
    ARRAY(const observation *) ranking; /* The reported results, the fastest first. */
    double best_speed;
    double slow_speed;
};

surrogate *surrogate_create(const space *space, const surrogate *guide, error *err) {
    surrogate *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }

    result->guide = guide;
    encoding *encoding = &result->encoding;
    if (encoding_build(space, &result->arena, encoding, err)) {
        encoding->usual_weights[encoding->count] = GUIDE_WEIGHT;
        result->process = gaussian_create(encoding->usual_weights, encoding->count + (guide != NULL), err);
    }
    if (!result->process) {
        surrogate_free(result);
        return NULL;
    }
    return result;
}

void surrogate_free(surrogate *surrogate) {
    if (surrogate) {
        gaussian_free(surrogate->process);
        free(surrogate->ranking.items);
        arena_free(&surrogate->arena);
        free(surrogate);
    }
}

static size_t count_faster(const surrogate *surrogate, double time) {
    size_t low = 0;
    for (size_t high = surrogate->ranking.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (surrogate->ranking.items[middle]->time < time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static double merit(const surrogate *surrogate, double time) {
    if (isinf(time)) {
        return 0;
    }
    double by_speed = (1 / time - surrogate->slow_speed) / (surrogate->best_speed - surrogate->slow_speed);
    double by_rank = 1 - log1p((double)count_faster(surrogate, time) / RANK_SOFTNESS) /
                             log1p((double)surrogate->ranking.count / RANK_SOFTNESS);
    return (fmax(0, by_speed) + by_rank) / 2;
}

static void make_point(const surrogate *surrogate, const config *config, point *result);

/* The merit that was measured, or else the one to expect. */
static double guide_merit(const surrogate *guide, const config *config) {
    const observation *known = history_find(guide->results, config);
    if (known) {
        return merit(guide, known->time);
    }

    point point;
    make_point(guide, config, &point);
    return fmin(fmax(gaussian_mean(guide->process, &point), 0), 1);
}

/* The guide's prediction is both the trend and one more coordinate, through which it may count in any other way. */
static void make_point(const surrogate *surrogate, const config *config, point *result) {
    encoding_apply(&surrogate->encoding, config, result);
    result->trend = surrogate->guide ? (float)guide_merit(surrogate->guide, config) : 0;
    result->coordinates[surrogate->encoding.count] = result->trend;
}

/* Ties keep the order of the history, whatever qsort does. */
static int compare_times(const void *first, const void *second) {
    const observation *a = *(const observation *const *)first;
    const observation *b = *(const observation *const *)second;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : (a > b) - (a < b);
}

static bool rank_results(surrogate *surrogate, error *err) {
    surrogate->ranking.count = 0;
    for (size_t i = 0; i < surrogate->results->entries.count; i++) {
        const observation *entry = &surrogate->results->entries.items[i];
        if (!observation_is_pending(entry) && !array_push(&surrogate->ranking, entry, err)) {
            return false;
        }
    }

    const observation **ranking = surrogate->ranking.items;
    qsort(ranking, surrogate->ranking.count, sizeof(const observation *), compare_times);
    const observation *slow = ranking[(size_t)(SLOW_QUANTILE * (double)count_faster(surrogate, INFINITY))];
    surrogate->best_speed = 1 / ranking[0]->time;
    surrogate->slow_speed = fmin(1 / slow->time, 0.99 * surrogate->best_speed);
    return true;
}

/* When there are more than `room`, half of it goes to the fastest, and half to an even pick of the rest. */
static void add_reported(surrogate *surrogate, size_t room) {
    size_t reported = surrogate->ranking.count;
    size_t count = reported < room ? reported : room;
    size_t head = count / 2;
    for (size_t i = 0; i < count; i++) {
        size_t rank = i < head ? i : head + (i - head) * (reported - head) / (count - head);
        const observation *entry = surrogate->ranking.items[rank];
        point point;
        make_point(surrogate, &entry->config, &point);
        gaussian_add(surrogate->process, &point, merit(surrogate, entry->time));
    }
}

static void add_latest_pending(surrogate *surrogate, size_t count) {
    for (size_t i = surrogate->results->entries.count; count > 0; i--) {
        const observation *entry = &surrogate->results->entries.items[i - 1];
        if (observation_is_pending(entry)) {
            point point;
            make_point(surrogate, &entry->config, &point);
            gaussian_add_pending(surrogate->process, &point);
            count--;
        }
    }
}

bool surrogate_fit(surrogate *surrogate, const history *results, size_t steps, error *err) {
    surrogate->results = results;
    if (!rank_results(surrogate, err)) {
        return false;
    }

    size_t pending = results->entries.count - surrogate->ranking.count;
    pending = pending < MAX_PENDING ? pending : MAX_PENDING;
    gaussian_clear(surrogate->process);
    add_reported(surrogate, GAUSSIAN_MAX_POINTS - pending);
    add_latest_pending(surrogate, pending);
    gaussian_fit(surrogate->process, steps);
    return true;
}

void surrogate_predict(const surrogate *surrogate, const config *configs, size_t count, prediction *predictions) {
    point points[GAUSSIAN_BATCH];
    for (size_t i = 0; i < count; i++) {
        make_point(surrogate, &configs[i], &points[i]);
    }
    gaussian_predict(surrogate->process, points, count, predictions);
}
