#include "tuner/verify/reach/other_shapes.h"

#include <math.h>
#include <sys/param.h>

#include "kernels/model/ranks.h"
#include "kernels/plan/limits.h"

enum {
    NEIGHBOURS = 64,
    LARGEST_TILE = 4096
};

static const double small_bytes = 64 << 20;

double shape_volume(const family *family, const shape *shape) {
    double volume = 1;
    for (size_t i = 0; i < family->dimension_count; i++) {
        volume *= family->dimensions[i].exact ? 1 : (double)MAX(shape->values[i], 1);
    }
    return volume;
}

typedef struct {
    const config *config;
    shape_size *size;
} measuring;

static void add_buffers(const plan *variant, shape_size *size) {
    static const int copies[ROLE_COUNT] = {[ROLE_INPUT] = 2,   [ROLE_OUTPUT] = 2, [ROLE_INOUT] = 3,
                                           [ROLE_SCRATCH] = 2, [ROLE_CHECK] = 2,  [ROLE_RESIDUAL] = 1};
    double bytes = 0;
    for (size_t i = 0; i < variant->family->buffer_count; i++) {
        bytes += copies[variant->family->buffers[i].role] * (double)variant->buffers[i].bytes;
        size->elements = fmax(size->elements, (double)variant->buffers[i].count);
    }
    size->bytes = fmax(size->bytes, bytes);
}

static bool measure_rank(const problem *at_rank, void *context, error *err) {
    const measuring *asked = context;
    verification checks = {0};
    plan *variant = plan_build(at_rank, asked->config, &at_rank->family->steps, err);
    bool ok = variant && plan_check_limits(variant, &at_rank->gpu, err) && verification_build(at_rank, &checks, err);
    for (size_t i = 0; ok && i < checks.plan_count; i++) {
        ok = plan_check_limits(checks.plans[i], &at_rank->gpu, err);
    }
    if (ok) {
        add_buffers(variant, asked->size);
    }
    verification_free(&checks);
    plan_free(variant);
    return ok;
}

bool other_shape_measure(const check_runner *runner, const shape *shape, shape_size *result) {
    problem there = {runner->problem.family, *shape, runner->problem.gpu};
    error ignored;
    *result = (shape_size){.flops = problem_work(&there).flops, .volume = shape_volume(there.family, shape)};
    return problem_allows(&there, &runner->config, NULL) &&
           ranks_visit(&there, measure_rank, &(measuring){&runner->config, result}, &ignored);
}

/* A default that is the reference must be legal too. */
static bool is_legal_with(const check_runner *runner, const shape *shape, size_t index, int64_t value) {
    const family *family = runner->problem.family;
    problem there = {family, *shape, runner->problem.gpu};
    there.shape.values[index] = value;
    return value >= family->dimensions[index].min && value <= family->dimensions[index].max &&
           problem_allows(&there, &runner->config, NULL) &&
           (!family->default_is_reference || problem_allows(&there, problem_default(&there), NULL));
}

/* Constraints mostly ask for multiples of a tile, whose size is a power of two times a small odd number. */
bool other_shape_settle(const check_runner *runner, shape *shape, size_t dimension, int64_t target, int64_t step) {
    const int64_t none = INT64_MAX;
    target = MAX(target, runner->problem.family->dimensions[dimension].min);
    if (target > none / 32) {
        return false;
    }

    int64_t best = none;
    for (int64_t i = 0; best == none && i < NEIGHBOURS; i++) {
        int64_t value = roundup(target, step) + i * step;
        best = is_legal_with(runner, shape, dimension, value) ? value : best;
    }
    for (int64_t odd = 1; odd <= 9; odd += 2) {
        for (int64_t tile = odd * step; tile <= MAX(2 * target, (int64_t)LARGEST_TILE * LARGEST_TILE); tile *= 2) {
            int64_t value = roundup(target, tile);
            best = value < best && is_legal_with(runner, shape, dimension, value) ? value : best;
        }
    }
    shape->values[dimension] = best == none ? shape->values[dimension] : best;
    return best != none;
}

static bool is_drawn_at_random(const family *family, size_t buffer) {
    bool is_random = true;
    for (size_t i = 0; i < family->case_count; i++) {
        fill_kind kind = family->cases[i].fills[buffer].kind;
        is_random &= family->cases[i].steps.count == 0 &&
                     (kind == FILL_DEFAULT || kind == FILL_INTEGERS || kind == FILL_UNIFORM);
    }
    return is_random;
}

bool other_shape_has_valid_inputs(const check_runner *runner, const shape *shape) {
    const problem *tuned = &runner->problem;
    const family *family = tuned->family;
    bool has_shrunk = false;
    for (size_t i = 0; i < family->dimension_count; i++) {
        has_shrunk |= shape->values[i] < tuned->shape.values[i];
    }

    plan *sizes = plan_build(tuned, &family->default_config, &family->checker, &(error){0});
    bool are_valid = sizes != NULL;
    for (size_t i = 0; are_valid && i < family->buffer_count; i++) {
        bool holds_integers = buffer_is_read(&family->buffers[i]) && !element_is_float(sizes->buffers[i].type);
        are_valid = !holds_integers || (!has_shrunk && is_drawn_at_random(family, i));
    }
    plan_free(sizes);
    return are_valid;
}

check_request other_shape_request(const check_runner *runner, const shape *shape) {
    shape_size size;
    shape_size tuned;
    other_shape_measure(runner, shape, &size);
    other_shape_measure(runner, &runner->problem.shape, &tuned);

    bool is_larger = size.volume > 2 * tuned.volume;
    bool is_small = size.bytes <= small_bytes && !is_larger;
    return (check_request){
        .shape = *shape,
        .checks = is_larger ? CHECK_BIT(CHECK_CASES) : checks_for(FOR_TRIALS),
        .cases = is_small ? CASES_LENIENT : FIRST_CASE_LENIENT,
        .is_optional = true,
    };
}

int64_t tile_multiple_of(int64_t value) {
    return value == 0 ? 1 : MIN(value & -value, LARGEST_TILE);
}
