#include "tuner/verify/checks/stray_reads.h"

#include <stdio.h>

#include "tuner/measure/reference.h"

enum {
    MOST_SINGLE_STEPS = 64
};

/* One rank cannot run anything alone. */
static bool may_investigate(const check_subject *subject) {
    return !subject->variant->buffers->session->group;
}

bool reference_strays(const check_subject *subject, const case_data *data, garbage garbage, bool *strays, error *err) {
    const problem_buffers *buffers = subject->variant->buffers;
    check_result own = {0};
    if (may_investigate(subject) && buffers->problem.family->reference.count > 0) {
        check_excuse_failures(subject, true);
        TRY(reference_check(buffers, data, garbage, &own, err));
        TRY(!own.wrote_outside || error_set(err, ERROR_DEVICE, "the reference: %s", own.reason));
        check_excuse_failures(subject, false);
    }
    *strays = own.wrong;
    return true;
}

static bool is_wrong_with(const check_subject *subject, garbage garbage, bool *wrong, error *err) {
    check_result result;
    TRY(loaded_variant_run(subject->variant, &subject->variant->buffers->cases[0], garbage, &result, err));
    *wrong = result.wrong;
    return true;
}

/* Puts the garbage in one place at a time, to say which of them the variant reads. */
static bool name_the_place(const check_subject *subject, garbage_kind kind, check_result *result, error *err) {
    const family *family = subject->variant->plan->family;
    const garbage nowhere = {kind, UINT64_MAX, UINT64_MAX, true};
    bool may_look = may_investigate(subject) && !result->wrote_outside;
    bool wrong = false;

    /* State that the failed run left behind would make every place look guilty. */
    TRY(!may_look || is_wrong_with(subject, nowhere, &wrong, err));
    may_look &= !wrong;

    for (size_t i = 0; may_look && i < 2 * family->buffer_count; i++) {
        const buffer *buffer = &family->buffers[i / 2];
        bool is_band = i % 2 == 0;
        garbage one_place = nowhere;
        *(is_band ? &one_place.spared_bands : &one_place.spared_contents) &= ~((uint64_t)1 << (i / 2));
        TRY(is_wrong_with(subject, one_place, &wrong, err));
        if (wrong) {
            check_add_conditions(result,
                                 is_band ? "it reads outside %s, where we put %s"
                                         : "it reads %s before writing it, and we put %s there",
                                 buffer->name, garbage_names[kind]);
            return true;
        }
    }

    TRY(!may_look || is_wrong_with(subject, (garbage){kind, UINT64_MAX, UINT64_MAX, false}, &wrong, err));
    check_add_conditions(result, "it reads %s that it has not written, where we put %s",
                         may_look && wrong ? "shared memory, local memory or registers" : "memory",
                         garbage_names[kind]);
    return true;
}

/* A default that serves as the reference is a variant like any other, and is not let off. */
static bool excuse_if_reference_strays(const check_subject *subject, garbage_kind kind, check_result *result,
                                       error *err) {
    const problem_buffers *buffers = subject->variant->buffers;
    bool strays = false;
    bool may_be_excused =
        !buffers->problem.family->default_is_reference || problem_buffers_may_hold_bad_indices(buffers);
    TRY(result->wrote_outside || !may_be_excused ||
        reference_strays(subject, &buffers->cases[0], (garbage){.kind = kind}, &strays, err));
    if (strays) {
        *result = (check_result){0};
        snprintf(result->reason, sizeof result->reason,
                 "the reference's own result changes when memory outside its buffers, or that it has not written, "
                 "holds %s",
                 garbage_names[kind]);
    }
    return true;
}

static bool try_garbage(const check_subject *subject, garbage_kind kind, check_result *result, error *err) {
    if (result->wrong) {
        return true;
    }
    check_result own;
    TRY(loaded_variant_run(subject->variant, &subject->variant->buffers->cases[0], (garbage){.kind = kind}, &own, err));
    TRY(!own.wrong || excuse_if_reference_strays(subject, kind, &own, err));
    TRY(!own.wrong || name_the_place(subject, kind, &own, err));
    *result = own.reason[0] ? own : *result;
    return true;
}

bool check_garbage(const check_subject *subject, check_result *result, error *err) {
    return try_garbage(subject, GARBAGE_NAN, result, err) && try_garbage(subject, GARBAGE_HIGH, result, err);
}

/* In one run of a plan, only the first kernel finds our garbage on the chip. The others find that kernel's. */
static bool try_between_steps(const check_subject *subject, garbage_kind kind, check_result *result, error *err) {
    const loaded_variant *variant = subject->variant;
    size_t count = variant->plan->steps.count;
    if (result->reason[0] || count < 2 || !may_investigate(subject)) {
        return true;
    }

    case_run run = {variant->buffers, variant->arrays, &variant->buffers->cases[0], {.kind = kind}};
    TRY(case_run_stage(&run, err));
    for (size_t i = 0; i < count; i++) {
        TRY(i >= MOST_SINGLE_STEPS || loaded_variant_poison_chip(variant, &run.garbage, err));
        TRY(loaded_variant_enqueue_step(variant, i, err));
    }
    TRY(case_run_judge(&run, result, err));
    check_add_conditions(result,
                         "a kernel reads shared memory, local memory or registers that it has not written, "
                         "where we put %s",
                         garbage_names[kind]);
    return true;
}

bool check_more_garbage(const check_subject *subject, check_result *result, error *err) {
    for (garbage_kind kind = GARBAGE_NAN; kind < GARBAGE_KIND_COUNT; kind++) {
        TRY(try_garbage(subject, kind, result, err));
        TRY(try_between_steps(subject, kind, result, err));
    }
    return true;
}
