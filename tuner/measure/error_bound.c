#include "tuner/measure/error_bound.h"

#include <math.h>

enum {
    FEW_OUTPUTS = 16
};

static const double vacuous = 0.25; /* Of the outputs' scale: a tolerance that lets almost anything pass. */
static const double widest_tightened = 0.0625;
static const double widest_rounding = 0.01;

static double root_mean(double squares, double count) {
    return count > 0 ? sqrt(squares / count) : 0;
}

/* Sentinels that tower over the results are left out. */
static double scale_of(const magnitudes *found) {
    double count = found->counts[0] + found->counts[1];
    double ordinary = root_mean(found->squares[0], found->counts[0]);
    bool has_sentinels =
        found->counts[0] >= 0.01 * count && root_mean(found->squares[1], found->counts[1]) > 1000 * ordinary;
    return has_sentinels ? ordinary : root_mean(found->squares[0] + found->squares[1], count);
}

static error_line share_of(double share, double scale) {
    return (error_line){share * scale, share};
}

error_bound error_bound_of(const tolerance *given, double of, element_type type, const magnitudes *expected,
                           bool lenient) {
    double scale = given->scale > 0 ? given->scale : scale_of(expected);
    double rounding = element_traits_of(type)->tolerance;
    bool has_own_scale = given->scale_buffer >= 0;
    error_bound bound = {
        .stated = has_own_scale ? (error_line){given->absolute + given->relative * of, 0}
                                : (error_line){given->absolute, given->relative},
        .most = {INFINITY, 0},
        .scale = scale,
    };

    /* A few outputs say little about the terms that made them, which may have cancelled. */
    bool are_few = expected->counts[0] + expected->counts[1] < FEW_OUTPUTS;
    if (!has_own_scale && !(lenient && are_few) && scale > 0 &&
        given->absolute + given->relative * scale > vacuous * scale) {
        double share = fmin(10 * fmax(given->absolute, given->relative), widest_tightened);
        bound.most = share_of(fmax(share, rounding), scale);
    }
    if (given->is_stated && !lenient) {
        return bound;
    }

    double share = fmax(rounding, given->relative);
    bound.least = share_of(share, scale);
    if (are_few) {
        bound.least.absolute = fmax(share, fmin(FEW_OUTPUTS * share, widest_tightened)) * scale;
    }
    if (element_is_float(type)) {
        bound.stated = (error_line){2 * bound.stated.absolute, 2 * bound.stated.relative};
    }
    if (!given->is_stated && !are_few && expected->inexact == 0) {
        bound.most = (error_line){0.25, 0}; /* Counts and indices, which must not be off by one. */
    }
    return bound;
}

static double line_at(error_line line, double expected) {
    return line.absolute + line.relative * (isfinite(expected) ? fabs(expected) : 0);
}

double error_bound_at(const error_bound *bound, double expected) {
    return fmin(fmax(line_at(bound->stated, expected), line_at(bound->least, expected)),
                line_at(bound->most, expected));
}

void error_bound_mind_changes(error_bound *bound, element_type type, const magnitudes *changes) {
    double change = scale_of(changes);
    double last_places = ldexp(2, -element_fraction_bits(type));
    error_line tightened = {widest_tightened * change + last_places * bound->scale, last_places};
    double allowed = error_bound_at(bound, bound->scale);
    if (change > 0 && allowed > vacuous * change && line_at(tightened, bound->scale) < allowed) {
        bound->most = tightened;
        bound->change = change;
    }
}

bool error_bound_is_tightened(const error_bound *bound) {
    return bound->most.relative > 0;
}

bool error_is_near_miss(element_type type, double excess, double relative) {
    return element_is_float(type) ? relative <= fmax(widest_rounding, 4 * element_traits_of(type)->tolerance)
                                  : excess <= 1 && relative <= widest_tightened;
}
