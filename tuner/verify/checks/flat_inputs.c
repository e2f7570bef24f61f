/*
 * Zeros and constants hide wrong indexing, so they are varied. We do not know what else such a buffer may hold. It is
 * varied in two ways that suit different kinds of input, and only a variant that fails on both is wrong:
 *
 *                   first                            second
 *     floats        from half the constant to it     the constant or 0, at random
 *     integers      two values, in sorted order      those two, at random
 */
#include <math.h>

#include "tuner/verify/checks/variation.h"

static bool has_other_inputs(const filled_input *input) {
    const family *family = input->buffers->problem.family;
    bool any = false;
    for (size_t i = 0; i < family->buffer_count; i++) {
        any |= &family->buffers[i] != input->buffer && buffer_is_read(&family->buffers[i]);
    }
    return any;
}

/* Not what a case's steps build on, a result that starts from zero or from a sentinel, or a lone number. */
static bool is_flat(const filled_input *input) {
    double constant = input->fill.a;
    bool is_start = input->buffer->role == ROLE_INOUT && constant == 0 && has_other_inputs(input);
    return input->fill.kind == FILL_CONSTANT && input->array.count > 1 && fabs(constant) < SMALLEST_SENTINEL &&
           !is_start && input->buffers->cases[0].input->steps.count == 0;
}

/* The constant and its neighbour on the side of zero; for 0, that is 1. */
static fill two_integers(double constant) {
    double low = constant > 0 ? floor(constant) - 1 : floor(constant);
    return (fill){.kind = FILL_INTEGERS, .a = low, .b = low + 1};
}

static bool vary_gently(const filled_input *input, error *err) {
    const probes *probes = input->buffers->session->probes;
    if (!is_flat(input)) {
        return true;
    }
    if (element_is_float(input->array.type)) {
        double end = input->fill.a == 0 ? 1 : input->fill.a;
        return probe_fill(probes, input->array, (fill){.kind = FILL_UNIFORM, .a = end / 2, .b = end}, input->seed, err);
    }

    fill both = two_integers(input->fill.a);
    device_array head = input->array;
    head.count = head.count * 5 / 8;
    return probe_fill(probes, input->array, (fill){.kind = FILL_CONSTANT, .a = both.b}, 0, err) &&
           probe_fill(probes, head, (fill){.kind = FILL_CONSTANT, .a = both.a}, 0, err);
}

static bool vary_at_random(const filled_input *input, error *err) {
    const probes *probes = input->buffers->session->probes;
    bool is_float = element_is_float(input->array.type);
    if (!is_flat(input)) {
        return true;
    }
    TRY(probe_fill(probes, input->array, two_integers(is_float ? 0 : input->fill.a), input->seed, err));
    return !is_float || input->fill.a == 0 || probe_stretch(probes, input->array, 0, input->fill.a, false, err);
}

bool check_flat_inputs(const check_subject *subject, check_result *result, error *err) {
    if (!variation_can_be_judged(subject) || !variation_applies(subject, is_flat)) {
        return true;
    }

    bool failed = false;
    TRY(variation_try_doubtful(subject, &(input_variation){.seed = 4, .change = vary_gently}, &failed, result, err));
    TRY(!failed ||
        variation_try_doubtful(subject, &(input_variation){.seed = 5, .change = vary_at_random}, &failed, result, err));
    check_add_conditions(result, "with varied values in the inputs that the manifest fills with a constant");
    return true;
}
