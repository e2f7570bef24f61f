#include "tuner/verify/checks/variation.h"

#include "tuner/verify/checks/stray_reads.h"

bool variation_can_be_judged(const check_subject *subject) {
    const family *family = subject->variant->plan->family;
    return family_has_reference(family) || family->checker.count > 0;
}

bool variation_applies(const check_subject *subject, bool (*applies)(const filled_input *input)) {
    const problem_buffers *buffers = subject->variant->buffers;
    const family *family = buffers->problem.family;
    bool any = false;
    for (size_t i = 0; i < family->buffer_count; i++) {
        filled_input input = {buffers, &family->buffers[i], buffers->arrays[i], .fill = buffers->cases[0].fills[i]};
        any |= buffer_is_read(input.buffer) && applies(&input);
    }
    return rank_group_any(buffers->session->group, any);
}

bool variation_make(const check_subject *subject, const input_variation *variation, case_data *result, error *err) {
    check_excuse_failures(subject, true);
    TRY(case_data_make(subject->variant->buffers, 0, variation, result, err));
    check_excuse_failures(subject, false);
    return true;
}

static bool fails_on(const loaded_variant *variant, const case_data *data, bool *failed, check_result *result,
                     error *err) {
    TRY(loaded_variant_run(variant, data, (garbage){0}, result, err));
    TRY(!result->wrote_outside || error_set(err, ERROR_DEVICE, "%s", result->reason));

    /* The tolerance was not chosen for these inputs. */
    if (result->is_near_miss) {
        *result = (check_result){0};
    }
    *failed = rank_group_any(variant->buffers->session->group, result->wrong);
    return true;
}

static bool default_fails_on(const problem_buffers *buffers, const case_data *data, bool *failed, error *err) {
    const config *fallback = problem_default(&buffers->problem);
    TRY(problem_allows(&buffers->problem, fallback, err));
    loaded_variant *loaded = loaded_variant_load(buffers, fallback, err);
    bool ok = loaded && fails_on(loaded, data, failed, &(check_result){0}, err);
    loaded_variant_free(loaded);
    return ok;
}

bool variation_try_doubtful(const check_subject *subject, const input_variation *variation, bool *failed,
                            check_result *result, error *err) {
    const problem_buffers *buffers = subject->variant->buffers;
    case_data data;
    bool excused = false;
    bool ok = variation_make(subject, variation, &data, err);

    check_excuse_failures(subject, true);
    ok = ok && fails_on(subject->variant, &data, failed, result, err);
    if (ok && *failed) {
        ok = !family_has_reference(buffers->problem.family)
                 ? default_fails_on(buffers, &data, &excused, err)
                 : reference_strays(subject, &data, (garbage){.kind = GARBAGE_HIGH}, &excused, err);
    }
    case_data_free(buffers, &data);
    TRY(ok);

    check_excuse_failures(subject, false);
    if (excused) {
        *failed = false;
        *result = (check_result){0};
    }
    return true;
}
