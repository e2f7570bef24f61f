#include "tuner/verify/reach/range.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/chars.h"
#include "base/clock.h"
#include "kernels/model/shape.h"
#include "tuner/measure/guarded.h"
#include "tuner/verify/reach/advice.h"
#include "tuner/verify/reach/alignment.h"
#include "tuner/verify/reach/shape_series.h"
#include "tuner/verify/reach/short_dimensions.h"

static const double enough_elements = 0x1p31;
static const double first_growth = 4.5; /* Whatever the time. */
static const double one_doubling = 2.5;

typedef struct {
    const check_runner *runner;
    shape_series series;
    evidence *evidence;
    range_failures *failures;
    shape passed_before_failure;
    check_reply latest;
    unsigned too_short; /* Dimensions whose short values are out of the range. */
} range_search;

static bool has_failed(const range_search *search) {
    return verdict_is_failure(search->failures->first.reply.verdict);
}

static void widen(const family *family, const shape *shape, evidence *evidence) {
    for (size_t i = 0; i < family->dimension_count; i++) {
        evidence->least.values[i] = MIN(evidence->least.values[i], shape->values[i]);
        evidence->most.values[i] = MAX(evidence->most.values[i], shape->values[i]);
    }
    evidence->most_volume = fmax(evidence->most_volume, shape_volume(family, shape));
}

bool evidence_includes(const family *family, const evidence *evidence, const shape *shape) {
    bool within = shape_volume(family, shape) <= evidence->most_volume;
    for (size_t i = 0; i < family->dimension_count; i++) {
        within &= evidence->least.values[i] <= shape->values[i] && shape->values[i] <= evidence->most.values[i];
    }
    return within;
}

bool evidence_covers(const evidence *wide, const evidence *narrow) {
    bool covers = wide->most_volume >= narrow->most_volume;
    for (size_t i = 0; i < FAMILY_MAX_DIMENSIONS; i++) {
        covers &= wide->least.values[i] <= narrow->least.values[i] && narrow->most.values[i] <= wide->most.values[i];
    }
    return covers;
}

bool evidence_widened(const family *family, const evidence *given, const shape *shape, evidence *result) {
    for (size_t i = 0; i < family->dimension_count; i++) {
        TRY(given->least.values[i] < given->most.values[i] || given->least.values[i] == shape->values[i]);
    }
    *result = *given;
    widen(family, shape, result);
    return true;
}

static bool run_at(range_search *search, const uint16_t *alignments, check_request request, check_reply *reply,
                   error *err) {
    alignments_to_offsets(alignments, &request);
    return search->runner->run(search->runner->context, &request, reply, err);
}

/*
 * A kernel may use vectors only at some shapes, so a failure is tried again with the buffers better aligned. The best
 * alignment comes first: each failure may cost a worker, and most have another cause.
 */
static bool run_at_needed_alignment(range_search *search, check_request request, error *err) {
    uint16_t *needed = search->evidence->alignments;
    uint16_t best[FAMILY_MAX_BUFFERS];
    memcpy(best, needed, sizeof best);
    TRY(run_at(search, needed, request, &search->latest, err));
    if (search->latest.verdict != VERDICT_FAILED || search->latest.outcome == OUTCOME_TIMEOUT ||
        !alignments_raise(best, BEST_ALIGNMENT)) {
        return true;
    }

    TRY(run_at(search, best, request, &search->latest, err));
    if (search->latest.verdict != VERDICT_PASSED) {
        return true;
    }

    check_reply as_vectors = {.verdict = VERDICT_NOT_RUN};
    TRY(!alignments_raise(needed, VECTOR_BYTES) || run_at(search, needed, request, &as_vectors, err));
    if (as_vectors.verdict != VERDICT_PASSED) {
        memcpy(needed, best, sizeof best);
    }
    return true;
}

static bool is_far_larger(const range_search *search, const shape *shape) {
    const problem *tuned = &search->runner->problem;
    bool larger = false;
    for (size_t i = 0; i < tuned->family->dimension_count; i++) {
        larger |= shape->values[i] / 2 >= MAX(tuned->shape.values[i], 1);
    }
    return larger;
}

static bool try_shape(range_search *search, const shape *from, const shape *shape, bool is_optional, bool *passed,
                      error *err);

/* Of several short dimensions, those that fail alone are at fault, or else all. */
static bool exclude_short(range_search *search, const shape *failed, unsigned dimensions, error *err) {
    const problem *tuned = &search->runner->problem;
    shape_failure *failure = &search->failures->too_short;
    *failure = (shape_failure){.shape = *failed, .reply = search->latest};
    for (size_t i = 0; __builtin_popcount(dimensions) > 1 && i < tuned->family->dimension_count; i++) {
        shape alone = tuned->shape;
        alone.values[i] = failed->values[i];
        TRY(!(dimensions & DIMENSION_BIT(i)) || try_shape(search, &tuned->shape, &alone, false, &(bool){false}, err));
    }
    search->too_short |= search->too_short & dimensions ? 0 : dimensions;

    text condition = {0};
    short_dimensions_exclude(tuned->family, search->too_short, search->evidence, &condition);
    string_copy(failure->condition, sizeof failure->condition, text_string(&condition));
    text_free(&condition);
    return true;
}

/* `from` is a shape like this one at which it has passed. */
static bool try_request(range_search *search, const shape *from, check_request request, bool *passed, error *err) {
    check_reply *reply = &search->latest;
    shape_size size;
    *passed = false;
    *reply = (check_reply){.verdict = VERDICT_NOT_RUN};
    unsigned short_ones = short_dimensions_of(&search->runner->problem, &request.shape);
    if (has_failed(search) || (short_ones & search->too_short) ||
        !other_shape_measure(search->runner, &request.shape, &size)) {
        return true;
    }
    TRY(run_at_needed_alignment(search, request, err));

    /* Rounding errors and times grow with the shape, so there these only end the range. */
    bool only_ends_range =
        is_far_larger(search, &request.shape) && (reply->is_near_miss || reply->outcome == OUTCOME_TIMEOUT);
    *passed = reply->verdict == VERDICT_PASSED;
    if (*passed) {
        widen(search->runner->problem.family, &request.shape, search->evidence);
    } else if (short_ones && short_dimensions_may_explain(reply)) {
        return exclude_short(search, &request.shape, short_ones, err);
    } else if (verdict_is_failure(reply->verdict) && !only_ends_range) {
        search->failures->first = (shape_failure){.shape = request.shape, .reply = *reply};
        search->passed_before_failure = *from;
    }
    return true;
}

static bool try_shape(range_search *search, const shape *from, const shape *shape, bool is_optional, bool *passed,
                      error *err) {
    check_request request = other_shape_request(search->runner, shape);
    request.is_optional = is_optional;
    return try_request(search, from, request, passed, err);
}

/* A run that only refines the advice is not worth another worker, once the time is up. */
static bool can_afford_more(const range_search *search) {
    return !search->latest.cost_worker || clock_now_s() < search->runner->deadline_s;
}

/* The reference may need whole tiles, with no constraint to say so. This finds the finest step that it takes. */
static bool find_step(range_search *search, size_t index, text *condition, error *err) {
    const shape *tuned = &search->runner->problem.shape;
    int64_t widest = tile_multiple_of(tuned->values[index]);
    int64_t *step = &search->series.steps[index];

    for (int side = 1; *step <= widest && can_afford_more(search);) {
        shape beside = series_beside(&search->series, tuned, DIMENSION_BIT(index), side);
        bool passed = false;
        TRY(try_shape(search, tuned, &beside, false, &passed, err));
        if (search->latest.verdict != VERDICT_INCONCLUSIVE) {
            if (*step > 1) {
                text_printf(condition, "%s%s %% %" PRId64 " == 0", condition->length > 0 ? " and " : "",
                            search->runner->problem.family->dimensions[index].name, *step);
            }
            return true;
        }
        bool tries_below = *step == 1 && side > 0;
        side = tries_below ? -1 : 1;
        *step = tries_below       ? 1
                : *step == widest ? 2 * widest
                                  : MIN(*step * (search->latest.cost_worker ? 16 : 2), widest);
    }
    search->series.free &= ~DIMENSION_BIT(index);
    return true;
}

/* A range has no gaps, so a dimension in which only some values can be checked keeps the tuned one. */
static void hold_stepped_dimensions(range_search *search) {
    const problem *tuned = &search->runner->problem;
    evidence *evidence = search->evidence;
    for (size_t i = 0; i < tuned->family->dimension_count; i++) {
        if (search->series.steps[i] > 1) {
            search->series.free &= ~DIMENSION_BIT(i);
            evidence->least.values[i] = evidence->most.values[i] = tuned->shape.values[i];
        }
    }
}

static bool try_ragged(range_search *search, error *err) {
    const problem *tuned = &search->runner->problem;
    shape beside = series_beside(&search->series, &tuned->shape, search->series.free, 1);
    bool passed = false;
    TRY(shape_equal(&beside, &tuned->shape) || try_shape(search, &tuned->shape, &beside, false, &passed, err));
    if (search->latest.verdict != VERDICT_INCONCLUSIVE) {
        return true;
    }

    shape_failure *unchecked = &search->failures->unchecked;
    *unchecked = (shape_failure){.shape = beside, .reply = search->latest};
    text condition = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < tuned->family->dimension_count; i++) {
        ok = !(search->series.free & DIMENSION_BIT(i)) || find_step(search, i, &condition, err);
    }
    string_copy(unchecked->condition, sizeof unchecked->condition, text_string(&condition));
    text_free(&condition);
    hold_stepped_dimensions(search);
    return ok;
}

static bool prepare_smaller(const range_search *search, error *err) {
    const check_runner *runner = search->runner;
    shape next = series_beside(&search->series, &runner->problem.shape, search->series.free, 1);
    TRY(runner->prepare(runner->context, &next, err));
    next = runner->problem.shape;
    for (unsigned level = 0; series_descend(&search->series, level, &next); level++) {
        TRY(runner->prepare(runner->context, &next, err));
    }
    return true;
}

/* Leaves in `from` the last shape that passed. */
static bool descend(range_search *search, const shape_series *series, shape *from, bool *passed, error *err) {
    shape next = *from;
    *passed = true;
    for (unsigned level = 0; *passed && series_descend(series, level, &next); level++) {
        check_request request = other_shape_request(search->runner, &next);
        bool is_first = level == 0 && series == &search->series;
        request.checks |= is_first ? CHECK_BIT(CHECK_GUARD_PAGES) : 0;
        request.is_optional = !is_first;
        TRY(try_request(search, from, request, passed, err));
        *from = *passed ? next : *from;
    }
    return true;
}

/* Where all dimensions together get stuck, some may still go on alone. */
static bool try_smaller(range_search *search, error *err) {
    shape from = search->runner->problem.shape;
    bool reached_bottom = false;
    TRY(descend(search, &search->series, &from, &reached_bottom, err));

    for (size_t i = 0; !reached_bottom && series_width(&search->series) > 1 && i < FAMILY_MAX_DIMENSIONS; i++) {
        shape_series alone = search->series;
        bool passed = false;
        alone.free &= DIMENSION_BIT(i);
        TRY(descend(search, &alone, &from, &passed, err));
    }
    return true;
}

/* Round sizes take other paths than ragged ones, and a kernel may choose its path by just one dimension. */
static bool try_mixed(range_search *search, error *err) {
    const problem *tuned = &search->runner->problem;
    shape round = series_round(&search->series, &tuned->shape);
    bool round_passed = true;
    for (size_t i = 0; i < tuned->family->dimension_count; i++) {
        round.values[i] =
            round.values[i] < search->evidence->least.values[i] ? tuned->shape.values[i] : round.values[i];
    }
    TRY(shape_equal(&round, &tuned->shape) || try_shape(search, &tuned->shape, &round, true, &round_passed, err));

    for (size_t i = 0; round_passed && series_width(&search->series) > 1 && i < tuned->family->dimension_count; i++) {
        shape ragged = series_beside(&search->series, &round, search->series.free & DIMENSION_BIT(i), -1);
        shape thin = round;
        thin.values[i] = search->evidence->least.values[i];
        bool passed = false;
        TRY(shape_equal(&ragged, &round) || try_shape(search, &round, &ragged, true, &passed, err));
        TRY(shape_equal(&thin, &round) || try_shape(search, &round, &thin, true, &passed, err));
    }
    return true;
}

/* Each step is as large as the last one's time promises to fit before the deadline. `from` took `seconds`. */
static bool grow(range_search *search, shape from, double seconds, series_limits limits, double deadline_s,
                 error *err) {
    double exponent = 1; /* Of the growth in time, by that of the size. */
    shape_size size = {0};
    bool passed = true;
    for (unsigned level = 0; passed && size.elements <= enough_elements; level++) {
        double affordable = pow(fmax(deadline_s - clock_now_s(), 0) / seconds, 1 / exponent);
        limits.growth = level == 0 ? fmax(affordable, first_growth) : affordable;
        limits.bytes = (double)search->runner->free_bytes / 2;
        shape next = from;
        double growth = series_ascend(&search->series, &limits, &next, &size);
        if (growth == 0 && level == 0) { /* The tuned shape itself may take over half of the memory. */
            limits = (series_limits){limits.dimensions, one_doubling, INFINITY, limits.volume};
            growth = series_ascend(&search->series, &limits, &next, &size);
        }
        if (growth == 0) {
            break;
        }

        TRY(try_shape(search, &from, &next, true, &passed, err));
        double slowdown = search->latest.seconds / seconds;
        exponent = fmin(fmax(log(slowdown) / log(fmax(growth, 2)), 1), 3);
        seconds = search->latest.seconds;
        from = next;
    }
    return true;
}

/* All dimensions together set the greatest volume. Each then goes on alone, with the others small, within that.
 * If they could not grow together, each tries from the tuned shape. */
static bool try_larger(range_search *search, double tuned_seconds, error *err) {
    const check_runner *runner = search->runner;
    int width = series_width(&search->series);
    double share = width > 1 ? 0.7 : 1;
    TRY(grow(search, runner->problem.shape, tuned_seconds,
             (series_limits){.dimensions = search->series.free, .volume = INFINITY},
             clock_now_s() + share * (runner->deadline_s - clock_now_s()), err));

    bool grew = search->evidence->most_volume >= 2 * shape_volume(runner->problem.family, &runner->problem.shape);
    for (size_t i = 0, left = (size_t)width; width > 1 && left > 0; i++) {
        if (!(search->series.free & DIMENSION_BIT(i))) {
            continue;
        }
        shape thin = grew ? search->evidence->least : runner->problem.shape;
        thin.values[i] = search->evidence->most.values[i];
        bool passed = false;
        TRY(try_shape(search, &search->evidence->least, &thin, true, &passed, err));
        series_limits alone = {.dimensions = DIMENSION_BIT(i),
                               .volume = grew ? search->evidence->most_volume : INFINITY};
        double deadline_s = clock_now_s() + (runner->deadline_s - clock_now_s()) / (double)left--;
        TRY(!passed || grow(search, thin, search->latest.seconds, alone, deadline_s, err));
    }
    return true;
}

static void narrow_to(const problem *tuned, evidence *evidence) {
    evidence->least = evidence->most = tuned->shape;
    evidence->most_volume = shape_volume(tuned->family, &tuned->shape);
}

/* To find which dimension is too large would cost a worker for each, so that is done only while there is time. */
static bool find_condition(const range_search *search, error *err) {
    shape_failure *failure = &search->failures->first;
    bool blames_all = search->failures->too_large && !can_afford_more(search);
    text condition = {0};
    bool ok = failure->reply.outcome == OUTCOME_TIMEOUT ||
              advice_find_condition(search->runner, &search->passed_before_failure, &failure->shape, blames_all,
                                    &condition, err);
    string_copy(failure->condition, sizeof failure->condition, text_string(&condition));
    text_free(&condition);
    return ok;
}

bool range_find(const check_runner *runner, evidence *evidence, range_failures *failures, error *err) {
    range_search search = {runner, series_for(runner), evidence, failures, .latest.verdict = VERDICT_NOT_RUN};
    *failures = (range_failures){0};
    narrow_to(&runner->problem, evidence);

    TRY(prepare_smaller(&search, err));
    TRY(try_ragged(&search, err));
    double tuned_seconds = fmax(search.latest.seconds, runner->run_s);
    TRY(try_smaller(&search, err));
    TRY(try_mixed(&search, err));
    bool held_so_far = !has_failed(&search);
    TRY(try_larger(&search, tuned_seconds, err));
    if (!has_failed(&search)) {
        return true;
    }

    const shape *failed = &failures->first.shape;
    failures->too_large =
        held_so_far && is_far_larger(&search, failed) && !evidence_includes(runner->problem.family, evidence, failed);
    if (!failures->too_large) {
        narrow_to(&runner->problem, evidence);
    }
    return find_condition(&search, err);
}

bool range_extend(const check_runner *runner, check_request request, evidence *evidence, check_reply *reply,
                  error *err) {
    range_search search = {.runner = runner, .evidence = evidence};
    TRY(run_at_needed_alignment(&search, request, err));
    *reply = search.latest;
    if (reply->verdict == VERDICT_PASSED) {
        widen(runner->problem.family, &request.shape, evidence);
    }
    return true;
}
