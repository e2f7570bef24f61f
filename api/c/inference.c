#include "api/c/inference.h"

#include <inttypes.h>

#include "base/chars.h"
#include "kernels/expr/tree.h"
#include "kernels/model/problem.h"
#include "kernels/model/shape.h"

enum {
    MAX_COMBINATIONS = 1 << 16
};

typedef struct {
    const buffer *buffer;
    const tuner_array *array;
    int64_t element_count;
} input;

typedef struct {
    const family *family;
    input inputs[FAMILY_MAX_BUFFERS];
    size_t input_count;
    shape_builder known;
} inference;

/* An attempt with one combination of choices. */
typedef struct attempt {
    const inference *inference;
    shape_builder shape;
    bindings bindings;
    slot_set unknown;
} attempt;

static bool count_elements(input *input, error *err) {
    const tuner_array *array = input->array;
    bool ok = array->type && (array->extents || array->rank == 0);
    input->element_count = 1;
    for (size_t i = 0; ok && i < array->rank; i++) {
        ok = array->extents[i] >= 0 &&
             !__builtin_mul_overflow(input->element_count, array->extents[i], &input->element_count);
    }
    return ok || error_set(err, ERROR_INVALID, "%s needs a type, and extents from 0 whose product fits in 64 bits",
                           input->buffer->name);
}

static bool pair_inputs(inference *inference, const tuner_array *arrays, size_t count, error *err) {
    text names = {0};
    for (size_t i = 0; i < inference->family->buffer_count; i++) {
        const buffer *given = &inference->family->buffers[i];
        if (buffer_is_read(given)) {
            text_printf(&names, "%s%s", names.length > 0 ? ", " : "", given->name);
            inference->inputs[inference->input_count++].buffer = given;
        }
    }

    bool ok = count == inference->input_count ||
              error_set(err, ERROR_INVALID, "its inputs are (%s), but %zu were given", text_string(&names), count);
    text_free(&names);
    for (size_t i = 0; ok && i < count; i++) {
        inference->inputs[i].array = &arrays[i];
        ok = count_elements(&inference->inputs[i], err);
    }
    return ok;
}

/* What the array has for this extent of the buffer. */
static int64_t observed(const input *input, size_t extent) {
    size_t from_end = input->buffer->extent_count - extent;
    if (input->buffer->extent_count == 1) {
        return input->element_count;
    }
    return from_end <= input->array->rank ? input->array->extents[input->array->rank - from_end] : 1;
}

static void set_dimension(attempt *attempt, size_t dimension, int64_t number) {
    attempt->shape.shape.values[dimension] = number;
    attempt->shape.given[dimension] = true;
    attempt->bindings.slots[SLOT_FIRST_DIMENSION + dimension] = value_int(number);
    attempt->unknown &= ~slot_range(SLOT_FIRST_DIMENSION + dimension, 1);
}

/* Follows conditions that are known, since a branch that is not taken may name other dimensions. */
static const expr *taken_branch(attempt *attempt, const expr *formula) {
    bool truth = false;
    error ignored;
    while (formula->kind == EXPR_CONDITIONAL && !(formula->operands[1]->uses & attempt->unknown) &&
           expr_truth(formula->operands[1], &attempt->bindings, &truth, &ignored)) {
        formula = formula->operands[truth ? 0 : 2];
    }
    return formula;
}

/* What cannot be evaluated counts as too large. */
static int64_t extent_at(attempt *attempt, const expr *formula, size_t dimension, int64_t number) {
    int64_t extent = 0;
    error ignored;
    attempt->bindings.slots[SLOT_FIRST_DIMENSION + dimension] = value_int(number);
    return expr_integer(formula, &attempt->bindings, &extent, &ignored) ? extent : INT64_MAX;
}

/* By bisection. An extent that several values give, as cdiv(n, 4) does, tells nothing. */
static bool solve(attempt *attempt, const expr *formula, size_t dimension, int64_t wanted) {
    int64_t low = 0;
    for (int64_t high = INT64_MAX - 1; low < high;) {
        int64_t middle = low + (high - low) / 2;
        bool below = extent_at(attempt, formula, dimension, middle) < wanted;
        low = below ? middle + 1 : low;
        high = below ? high : middle;
    }
    if (extent_at(attempt, formula, dimension, low + 1) == wanted) {
        return false;
    }
    set_dimension(attempt, dimension, low);
    return true;
}

static bool learn_one_dimension(attempt *attempt) {
    const inference *inference = attempt->inference;
    for (const input *input = inference->inputs; input < inference->inputs + inference->input_count; input++) {
        for (size_t extent = 0; extent < input->buffer->extent_count; extent++) {
            const expr *formula = taken_branch(attempt, input->buffer->extents[extent]);
            for (size_t i = 0; i < inference->family->dimension_count; i++) {
                if ((formula->uses & attempt->unknown) == slot_range(SLOT_FIRST_DIMENSION + i, 1) &&
                    solve(attempt, formula, i, observed(input, extent))) {
                    return true;
                }
            }
        }
    }
    return false;
}

static bool assume_one_default(attempt *attempt) {
    const family *family = attempt->inference->family;
    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        bool is_ready = !dimension->default_formula || !(dimension->default_formula->uses & attempt->unknown);
        int64_t extent = 0;
        if (!attempt->shape.given[i] && dimension->has_default && is_ready &&
            shape_default_extent(family, &attempt->shape.shape, i, &extent, &(error){0})) {
            set_dimension(attempt, i, extent);
            return true;
        }
    }
    return false;
}

static bool check_dimensions(const attempt *attempt, error *err) {
    const family *family = attempt->inference->family;
    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        int64_t number = attempt->shape.shape.values[i];
        if (!attempt->shape.given[i]) {
            return error_set(err, ERROR_INVALID, "the inputs do not tell %s; give it", dimension->name);
        }
        if (!dimension->choices && (number < dimension->min || number > dimension->max)) {
            bool low = number < dimension->min;
            return error_set(err, ERROR_INVALID, "the inputs make %s %" PRId64 ", but it must be at %s %" PRId64,
                             dimension->name, number, low ? "least" : "most", low ? dimension->min : dimension->max);
        }
    }
    return true;
}

static bool check_extents(attempt *attempt, const input *input, error *err) {
    const buffer *given = input->buffer;
    text expected = {0};
    bool fits = given->extent_count == 1 || input->array->rank <= given->extent_count;
    bool ok = true;
    for (size_t i = 0; ok && i < given->extent_count; i++) {
        int64_t extent = 0;
        ok = expr_integer(given->extents[i], &attempt->bindings, &extent, err);
        fits = fits && extent == observed(input, i);
        text_printf(&expected, "%s%" PRId64, i > 0 ? ", " : "", extent);
    }

    text found = {0};
    for (size_t i = 0; i < input->array->rank; i++) {
        text_printf(&found, "%s%" PRId64, i > 0 ? ", " : "", input->array->extents[i]);
    }
    ok = ok && (fits || error_set(err, ERROR_INVALID, "%s has the extents [%s], but should have [%s]", given->name,
                                  text_string(&found), text_string(&expected)));
    text_free(&expected);
    text_free(&found);
    return ok || shape_blame(attempt->inference->family, &attempt->shape.shape, err);
}

/* A type that depends on what is still unknown passes. */
static bool check_type(attempt *attempt, const input *input, error *err) {
    if (input->buffer->type->uses & attempt->unknown) {
        return true;
    }
    arena lists = {0};
    value type;
    bool ok = expr_evaluate(input->buffer->type, &attempt->bindings, &lists, &type, err);
    if (ok && type.kind == VALUE_STRING && !string_equal(type.string, input->array->type)) {
        error_set(err, ERROR_INVALID, "%s has the type %s, but should have %s", input->buffer->name, input->array->type,
                  type.string);
        ok = error_blame(err, "type");
    }
    arena_free(&lists);
    return ok;
}

static bool check_inputs(attempt *attempt, bool (*check)(struct attempt *, const input *, error *), error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < attempt->inference->input_count; i++) {
        ok = check(attempt, &attempt->inference->inputs[i], err);
    }
    return ok;
}

/* `chosen` has every named choice. */
static bool complete(const inference *inference, const shape_builder *chosen, shape *result, error *err) {
    const family *family = inference->family;
    attempt attempt = {.inference = inference, .shape = *chosen};
    problem_bind(&(problem){family, chosen->shape, gpu_typical(0)}, &family->default_config, &attempt.bindings);
    for (size_t i = 0; i < family->dimension_count; i++) {
        attempt.unknown |= chosen->given[i] ? 0 : slot_range(SLOT_FIRST_DIMENSION + i, 1);
    }
    TRY(check_inputs(&attempt, check_type, err));

    size_t world = family->ranks.world_dimension; /* One rank's arrays say nothing of how many others there are. */
    if (family->ranks.exist && !chosen->given[world]) {
        set_dimension(&attempt, world, 1);
    }
    while (learn_one_dimension(&attempt) || assume_one_default(&attempt)) {
    }
    *result = attempt.shape.shape;
    return check_dimensions(&attempt, err) && check_inputs(&attempt, check_type, err) &&
           check_inputs(&attempt, check_extents, err);
}

/* The combination of this number, where 0 is all defaults. Gives how many choices are not their default, or -1 past the
 * last. */
static int choose(const inference *inference, size_t number, shape_builder *result) {
    *result = inference->known;
    int departures = 0;
    for (size_t i = 0; i < inference->family->dimension_count; i++) {
        const dimension *dimension = &inference->family->dimensions[i];
        if (dimension->choices && !result->given[i]) {
            size_t step = number % dimension->choice_count;
            size_t first = dimension->has_default ? (size_t)dimension->default_value : 0;
            number /= dimension->choice_count;
            result->shape.values[i] = (int64_t)((first + step) % dimension->choice_count);
            result->given[i] = true;
            departures += dimension->has_default && step > 0;
        }
    }
    return number == 0 ? departures : -1;
}

static bool fail_ambiguous(const family *family, const shape *a, const shape *b, error *err) {
    size_t i = 0;
    while (!family->dimensions[i].choices || a->values[i] == b->values[i]) {
        i++;
    }
    const dimension *dimension = &family->dimensions[i];
    return error_set(err, ERROR_INVALID, "the inputs fit both %s=%s and %s=%s; give one", dimension->name,
                     dimension->choices[a->values[i]], dimension->name, dimension->choices[b->values[i]]);
}

/* When nothing fits, the error is that of the first combination with the right types, else of the very first. */
static bool search(const inference *inference, shape *best, error *err) {
    int fewest = INT16_MAX;
    shape candidate;
    bool is_ambiguous = false;
    shape_builder chosen;
    int departures = 0;
    for (size_t number = 0; number < MAX_COMBINATIONS && (departures = choose(inference, number, &chosen)) >= 0;
         number++) {
        error why = {0};
        if (departures > fewest) {
            continue;
        }
        if (complete(inference, &chosen, &candidate, &why)) {
            is_ambiguous = departures == fewest && !fail_ambiguous(inference->family, best, &candidate, err);
            *best = departures < fewest ? candidate : *best;
            fewest = departures;
        } else if (fewest == INT16_MAX && (number == 0 || (err->field[0] && !why.field[0]))) {
            *err = why;
        }
    }
    return fewest < INT16_MAX && !is_ambiguous;
}

bool infer_shape(const family *family, const char *known, const tuner_array *inputs, size_t input_count, text *out,
                 error *err) {
    inference inference = {.family = family, .known.family = family};
    shape found = {0};
    if (!shape_builder_parse(&inference.known, known, err) || !pair_inputs(&inference, inputs, input_count, err) ||
        !search(&inference, &found, err)) {
        return error_prefix(err, "%s", family->name);
    }
    shape_format(family, &found, out);
    return true;
}
