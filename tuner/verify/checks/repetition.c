#include "tuner/verify/checks/repetition.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "tuner/verify/checks/stray_reads.h"
#include "tuner/verify/checks/variation.h"

enum {
    FEWEST_RUNS = 8,
    RUNS_PER_LOOK_AT_CLOCK = 4
};

static const double shortest_competition_us = 40;
static const double longest_competition_us = 400;

/* Which loads return early, and which late. */
typedef enum {
    JUST_WRITTEN,
    ALL_BUT_ONE_INPUT_WARM,
    ONE_INPUT_WARM,
    HALVES_WARM,
    ALL_COLD,
    CACHE_STATE_COUNT
} cache_state;

static const char *const cache_state_names[CACHE_STATE_COUNT] = {
    "the inputs just written", "all but one input in L2", "one input in L2", "half of each input in L2", "L2 flushed"};

typedef struct {
    const loaded_variant *variant;
    case_data other; /* By turns with the manifest's, so that data left by the last run is wrong data. */
    bool has_other;
    garbage_kind garbage;
    CUstream side_stream;
    CUevent event;
    double competition_us;
} repeater;

static bool set_caches(const loaded_variant *variant, cache_state state, unsigned turn, error *err) {
    const family *family = variant->plan->family;
    probes *probes = variant->buffers->session->probes;
    if (state == JUST_WRITTEN) {
        return true;
    }

    unsigned inputs = 0;
    for (size_t i = 0; i < family->buffer_count; i++) {
        inputs += buffer_is_read(&family->buffers[i]);
    }

    TRY(probe_prelude(probes, L2_COLD, err));
    for (size_t i = 0, input = 0; state != ALL_COLD && i < family->buffer_count; i++) {
        if (!buffer_is_read(&family->buffers[i])) {
            continue;
        }
        bool is_the_one = input++ == turn % inputs;
        size_t bytes = device_array_bytes(variant->arrays[i]);
        size_t warm = state == HALVES_WARM ? bytes / 2 : is_the_one == (state == ONE_INPUT_WARM) ? bytes : 0;
        TRY(warm == 0 || probe_touch(probes, variant->arrays[i].address + turn % 2 * (bytes - warm), warm, err));
    }
    return true;
}

static bool follow(const repeater *repeater, CUstream follower, CUstream leader, error *err) {
    const cuda_driver *cuda = &repeater->variant->buffers->session->device.cuda;
    return CUDA(cuda, err, cuEventRecord, repeater->event, leader) &&
           CUDA(cuda, err, cuStreamWaitEvent, follower, repeater->event, 0);
}

static bool enqueue_beside_competitor(const repeater *repeater, unsigned turn, error *err) {
    const gpu_session *session = repeater->variant->buffers->session;
    TRY(follow(repeater, repeater->side_stream, session->device.stream, err));
    TRY(probe_compete(session->probes, repeater->side_stream, repeater->competition_us, turn, err));
    TRY(loaded_variant_enqueue(repeater->variant, err));
    return follow(repeater, session->device.stream, repeater->side_stream, err);
}

static bool run_once(const repeater *repeater, unsigned number, check_result *result, error *err) {
    const loaded_variant *variant = repeater->variant;
    const problem_buffers *buffers = variant->buffers;
    cache_state state = number % CACHE_STATE_COUNT;
    unsigned turn = number / CACHE_STATE_COUNT;
    bool competes = turn % 3 == 2;
    case_run run = {buffers,
                    variant->arrays,
                    repeater->has_other && number % 2 ? &repeater->other : &buffers->cases[0],
                    {.kind = turn % 4 < 2 ? GARBAGE_MILD : repeater->garbage}};

    TRY(case_run_stage(&run, err));
    TRY(set_caches(variant, state, turn, err));
    TRY(!competes || probe_prelude(buffers->session->probes, L2_WARM, err)); /* So that both are queued in time. */
    TRY(loaded_variant_poison_chip(variant, &run.garbage, err));
    TRY(competes ? enqueue_beside_competitor(repeater, turn, err) : loaded_variant_enqueue(variant, err));
    TRY(case_run_judge(&run, result, err));
    check_add_conditions(result, "a race: in run %u, with %s%s", number + 1, cache_state_names[state],
                         competes ? " and another kernel on the GPU" : "");
    return true;
}

/* A read that overtakes a write shows best if it finds a large number, unless that check has been excused. */
static bool choose_garbage(const check_subject *subject, repeater *repeater, error *err) {
    const loaded_variant *plain = subject->variant;
    check_result with_garbage;
    double before_s = clock_now_s();
    TRY(loaded_variant_run(plain, &plain->buffers->cases[0], (garbage){.kind = GARBAGE_HIGH}, &with_garbage, err));
    repeater->competition_us =
        fmin(fmax(0.25e6 * (clock_now_s() - before_s), shortest_competition_us), longest_competition_us);

    bool strays = false;
    TRY(!with_garbage.wrong ||
        reference_strays(subject, &plain->buffers->cases[0], (garbage){.kind = GARBAGE_HIGH}, &strays, err));
    repeater->garbage = strays ? GARBAGE_MILD : GARBAGE_HIGH;
    return true;
}

static bool repeat(const check_subject *subject, repeater *repeater, repetition extent, check_result *result,
                   error *err) {
    const gpu_session *session = repeater->variant->buffers->session;
    TRY(CUDA(&session->device.cuda, err, cuStreamCreate, &repeater->side_stream, CU_STREAM_NON_BLOCKING));
    TRY(CUDA(&session->device.cuda, err, cuEventCreate, &repeater->event, CU_EVENT_DISABLE_TIMING));
    TRY(choose_garbage(subject, repeater, err));

    /* Without room for a second set of inputs, one will do. Ranks cannot decide that alone. */
    repeater->has_other = variation_can_be_judged(subject) &&
                          variation_make(subject, &(input_variation){.seed = 1}, &repeater->other, err);
    TRY(repeater->has_other || !variation_can_be_judged(subject) || (err->code != ERROR_DEVICE && !session->group));

    check_excuse_failures(subject, extent.excuses_crashes);
    double deadline_s = clock_now_s() + extent.seconds;
    for (unsigned number = 0; !result->wrong && number < extent.most_runs; number++) {
        if (number >= FEWEST_RUNS && number % RUNS_PER_LOOK_AT_CLOCK == 0 &&
            rank_group_any(session->group, clock_now_s() > deadline_s)) {
            break;
        }
        TRY(run_once(repeater, number, result, err));
    }
    return true;
}

bool repetition_run(const check_subject *subject, const loaded_variant *variant, repetition extent,
                    check_result *result, error *err) {
    const cuda_driver *cuda = &variant->buffers->session->device.cuda;
    repeater repeater = {.variant = variant};
    bool ok = repeat(subject, &repeater, extent, result, err);

    case_data_free(variant->buffers, &repeater.other);
    if (repeater.event) {
        cuda->cuEventDestroy(repeater.event);
    }
    if (repeater.side_stream) {
        cuda->cuStreamDestroy(repeater.side_stream);
    }
    return ok;
}
