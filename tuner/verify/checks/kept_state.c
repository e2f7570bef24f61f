/*
 * State in zeroed scratch or in __device__ variables, from a first run on other and larger inputs. Those may be
 * invalid, so that run is not judged, and this check needs no reference. The runs on the manifest's cases after it are.
 */
#include "tuner/verify/checks/variation.h"

static const double growth = 4;

/* A range is kept, and integers may be indices. */
static bool enlarge(const filled_input *input, error *err) {
    const fill *fill = &input->fill;
    bool may_grow = element_is_float(input->array.type) && fill->kind != FILL_UNIFORM && fill->kind != FILL_INTEGERS;
    return !may_grow || probe_stretch(input->buffers->session->probes, input->array,
                                      fill->kind == FILL_NORMAL ? fill->a : 0, growth, false, err);
}

static bool run_on_larger_inputs(const check_subject *subject, const loaded_variant *fresh, error *err) {
    case_data larger;
    check_result unjudged;
    bool ok = variation_make(subject, &(input_variation){6, enlarge, .inputs_only = true}, &larger, err);
    check_excuse_failures(subject, true);
    ok = ok && loaded_variant_run(fresh, &larger, (garbage){0}, &unjudged, err);
    case_data_free(fresh->buffers, &larger);
    TRY(ok && (!unjudged.wrote_outside || error_set(err, ERROR_DEVICE, "%s", unjudged.reason)));
    check_excuse_failures(subject, false);
    return true;
}

bool check_kept_state(const check_subject *subject, check_result *result, error *err) {
    const problem_buffers *buffers = subject->variant->buffers;
    loaded_variant *fresh = loaded_variant_load(buffers, subject->config, err);
    bool ok = fresh && run_on_larger_inputs(subject, fresh, err);
    for (size_t i = 0; ok && !result->wrong && i < buffers->case_count; i++) {
        ok = loaded_variant_run(fresh, &buffers->cases[i], (garbage){0}, result, err);
    }
    loaded_variant_free(fresh);
    check_add_conditions(result, "after a first run on other inputs, so it keeps state between runs");
    return ok;
}
