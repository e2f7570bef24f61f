/*
 * Other random inputs, all within what the manifest's fills allow: a new draw, then only low values, then only high
 * ones. The manifest's own follow each, so whatever one run leaves for the next meets both larger and smaller numbers.
 */
#include <math.h>

#include "tuner/verify/checks/variation.h"

static const double shrink = 0.125; /* A power of two makes no new ties. */

static bool has_sides(const filled_input *input) {
    return input->fill.kind == FILL_NORMAL || input->fill.kind == FILL_UNIFORM || input->fill.kind == FILL_INTEGERS;
}

static bool is_random(const filled_input *input) {
    return has_sides(input) || input->fill.kind == FILL_EXTERNAL;
}

/* `side` is -1 or 1. A range around 0 keeps that sign, and shrinks; any other keeps that half. */
static bool keep_side(const filled_input *input, double side, error *err) {
    const probes *probes = input->buffers->session->probes;
    fill fill = input->fill;
    bool has_fractions = element_is_float(input->array.type) && fill.kind != FILL_INTEGERS;
    if (!has_sides(input) || (fill.kind == FILL_NORMAL && !has_fractions)) {
        return true;
    }
    if (fill.kind == FILL_NORMAL) {
        return probe_stretch(probes, input->array, fill.a, side * (fill.a == 0 ? shrink : 1), true, err);
    }

    bool spans_zero = fill.a < 0 && fill.b > 0;
    double middle = spans_zero ? 0 : (fill.a + fill.b) / 2;
    double end = (side < 0 ? fill.a : fill.b) * (!spans_zero ? 1 : has_fractions ? shrink : 0.5);
    fill.a = fmin(middle, end);
    fill.b = fmax(middle, end);
    if (fill.kind == FILL_INTEGERS) {
        fill.a = side < 0 ? floor(fill.a) : ceil(fill.a);
        fill.b = side < 0 ? floor(fill.b) : ceil(fill.b);
    }
    return probe_fill(probes, input->array, fill, input->seed, err);
}

static bool keep_low(const filled_input *input, error *err) {
    return keep_side(input, -1, err);
}

static bool keep_high(const filled_input *input, error *err) {
    return keep_side(input, 1, err);
}

static bool try_new_draw(const check_subject *subject, check_result *result, error *err) {
    case_data data;
    bool ok = variation_make(subject, &(input_variation){.seed = 1}, &data, err) &&
              loaded_variant_run(subject->variant, &data, (garbage){0}, result, err);
    case_data_free(subject->variant->buffers, &data);
    return ok;
}

bool check_other_inputs(const check_subject *subject, check_result *result, error *err) {
    static const struct {
        input_variation variation;
        const char *inputs;
    } rows[] = {
        {{.seed = 1}, "another draw of the inputs"},
        {{.seed = 2, .change = keep_low}, "inputs from the low side of their range"},
        {{.seed = 3, .change = keep_high}, "inputs from the high side of their range"},
    };
    const loaded_variant *variant = subject->variant;
    const case_data *stated = &variant->buffers->cases[0];
    if (!variation_can_be_judged(subject) || !variation_applies(subject, is_random)) {
        return true;
    }

    TRY(loaded_variant_run(variant, stated, (garbage){0}, result, err));
    for (size_t i = 0; !result->wrong && i < sizeof rows / sizeof *rows; i++) {
        bool failed = false;
        TRY(rows[i].variation.change ? variation_try_doubtful(subject, &rows[i].variation, &failed, result, err)
                                     : try_new_draw(subject, result, err));
        if (failed || result->wrong) {
            check_add_conditions(result, "on %s, after a run on the manifest's", rows[i].inputs);
            return true;
        }
        TRY(loaded_variant_run(variant, stated, (garbage){0}, result, err));
        check_add_conditions(result, "after a run on %s, so it keeps state between runs", rows[i].inputs);
    }
    return true;
}
