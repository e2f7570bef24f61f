#include "tuner/workers/measure_worker.h"

#include <sys/param.h>

#include "base/chars.h"
#include "base/clock.h"
#include "kernels/model/ranks.h"
#include "kernels/model/shape.h"
#include "kernels/runtime/executable.h"
#include "tuner/measure/external.h"
#include "tuner/measure/guarded.h"
#include "tuner/measure/mismatch.h"
#include "tuner/verify/checks/delayed_code.h"
#include "tuner/workers/worker.h"

typedef struct {
    const measure_setup *setup;
    family family; /* As this rank sees it. */
    gpu_session *session;
    problem_buffers *buffers; /* For the latest request's shape. */
    bool reference_faulted;   /* That is why there are none. */
    profiler profiler;
    arena arena;
    const source *delayed_sources;
} worker_state;

/* A loaded variant that says when it runs, so that a crash is blamed on the right one. */
typedef struct {
    loaded_variant *variant;
    measure_status *status;
    int position;
} tracked_variant;

typedef struct {
    problem_buffers *buffers;
    tracked_variant *variants;
    timed_work works[MEASURE_MAX_CONFIGS];
    size_t count;
} comparison;

static void note_progress(void *context) {
    ((measure_status *)context)->progress++;
}

static int ordinal_of(const measure_setup *setup) {
    return setup->placement.first_device + (setup->placement.share_gpu ? 0 : setup->rank);
}

static bool check_enough_cards(const cuda_driver *cuda, placement placement, error *err) {
    int count = 0;
    return CUDA(cuda, err, cuDeviceGetCount, &count) &&
           (placement.ranks == 1 || placement.share_gpu || placement.first_device + placement.ranks <= count ||
            error_set(err, ERROR_UNAVAILABLE,
                      "%d ranks need the GPUs %d to %d, but this machine has %d; --share-gpu checks them on one",
                      placement.ranks, placement.first_device, placement.first_device + placement.ranks - 1, count));
}

static bool identify(const measure_setup *setup, environment *card, error *err) {
    cuda_driver cuda;
    if (!cuda_open(&cuda, err) || !check_enough_cards(&cuda, setup->placement, err) ||
        !device_describe(&cuda, ordinal_of(setup), card, err)) {
        return false;
    }
    monitor_open(card);
    return true;
}

static bool open_gpu_session(worker_state *state, error *err) {
    const measure_setup *setup = state->setup;
    placement placement = setup->placement;
    gpu_session *session = state->session = gpu_session_open(ordinal_of(setup), setup->compiler, err);
    if (!session) {
        return false;
    }

    TRY(delayed_sources_make(setup->family, &state->arena, &state->delayed_sources, err));
    state->profiler.session = session;
    session->on_progress = note_progress;
    session->progress_context = setup->status;
    TRY(!state->family.external_reference || (session->external = external_connect(session, &state->family, err)));
    if (placement.share_gpu) {
        session->monitor.card = NULL; /* Retaking samples would not rid the card of the other ranks. */
    }
    return placement.ranks == 1 || (session->group = rank_group_join(setup->exchange, placement, setup->rank,
                                                                     &session->device, &session->monitor, err));
}

static bool set_up(worker_state *state, const measure_request *request, error *err) {
    case_selection cases = request->check.cases;
    TRY(rank_group_make_room(state->session->group, request->count, err));
    if (state->buffers && shape_equal(&state->buffers->problem.shape, &request->shape) &&
        state->buffers->selection == cases) {
        return true;
    }

    problem_buffers_free(state->buffers);
    state->buffers = problem_buffers_try_create(state->session, &state->family, &request->shape, cases,
                                                &state->reference_faulted, err);
    return state->buffers != NULL;
}

static void take_turn(const tracked_variant *tracked) {
    note_progress(tracked->status); /* First, or the time spent setting up would count against this variant. */
    tracked->status->current = tracked->position;
}

/* No rank goes on while another is stuck in the variant before, which would then not be blamed. */
static void take_turn_together(const worker_state *state, const tracked_variant *tracked) {
    rank_group_barrier(state->session->group);
    take_turn(tracked);
}

static bool prepare_sample(void *context, error *err) {
    const tracked_variant *tracked = context;
    take_turn(tracked);
    timed_work own = loaded_variant_work(tracked->variant);
    return own.prepare(own.context, err);
}

static bool move_buffers(void *context, error *err) {
    comparison *comparison = context;
    bool ok = problem_buffers_move(comparison->buffers, err);
    for (size_t i = 0; ok && i < comparison->count; i++) {
        take_turn(&comparison->variants[i]);
        ok = loaded_variant_move(comparison->variants[i].variant, &comparison->buffers->places, err);
        comparison->works[i].graph = comparison->variants[i].variant->graph;
    }
    return ok;
}

static bool observe(worker_state *state, const measure_request *request, tracked_variant *variants,
                    measure_result *result, error *err) {
    if (request->kind == MEASURE_PROFILE) {
        measure_status *status = state->setup->status;
        return profiler_run(&state->profiler, variants[0].variant, request->l2, &status->profile, err);
    }

    comparison comparison = {.buffers = state->buffers, .variants = variants, .count = request->count};
    timing timings[MEASURE_MAX_CONFIGS] = {{0}};
    for (size_t i = 0; i < request->count; i++) {
        comparison.works[i] = (timed_work){variants[i].variant->graph, prepare_sample, &variants[i]};
    }

    /* Ranks keep their buffers in place: NCCL may have registered those of a captured collective. */
    const mover *between_rounds = state->session->group ? NULL : &(mover){move_buffers, &comparison};
    bool ok = request->kind == MEASURE_TRIAL
                  ? timer_trial(state->session, request->l2, comparison.works, request->best_us, timings, err)
                  : timer_compare(state->session, request->l2, comparison.works, comparison.count, between_rounds,
                                  timings, err);
    for (size_t i = 0; i < request->count; i++) {
        result->each[i].timing = timings[i];
    }
    return ok;
}

/* What a wider tolerance would gain is worth knowing. One rank alone cannot be timed. */
static bool time_near_miss(worker_state *state, const measure_request *request, tracked_variant *variants,
                           check_result *checked, error *err) {
    measure_result timed = {0};
    bool may_time = request->kind == MEASURE_TRIAL && !state->session->group;
    TRY(!may_time || observe(state, request, variants, &timed, err));

    text detail = {0};
    text_append(&detail, checked->reason);
    mismatch_append_near_miss((near_miss){checked->needed, timed.each[0].timing.time_us}, &detail);
    string_copy(checked->reason, sizeof checked->reason, text_string(&detail));
    text_free(&detail);
    return true;
}

/* The run after the timing catches a variant that is right only on its first runs. */
static bool check_and_time(worker_state *state, const measure_request *request, tracked_variant *variants,
                           measure_result *result, check_result *checked, error *err) {
    for (size_t i = 0; !checked->wrong && i < request->count; i++) {
        variants[i] = (tracked_variant){NULL, state->setup->status, (int)i};
        take_turn_together(state, &variants[i]);
        loaded_variant *loaded = variants[i].variant = loaded_variant_load(state->buffers, &request->configs[i], err);
        TRY(loaded);
        result->each[i].registers = executable_registers(loaded->executable);
        result->each[i].spill_bytes = executable_local_bytes(loaded->executable);
        TRY(checks_run(checks_for(FOR_TRIALS), &(check_subject){.variant = loaded}, checked, err));
    }
    if (checked->wrong) {
        return !checked->is_near_miss || checked->needed.absolute == 0 ||
               time_near_miss(state, request, variants, checked, err);
    }

    TRY(observe(state, request, variants, result, err));
    *checked = (check_result){0};
    size_t rechecked = request->kind == MEASURE_PROFILE ? 0 : request->count; /* A profile can stop in mid-plan. */
    for (size_t i = 0; !checked->wrong && i < rechecked; i++) {
        take_turn_together(state, &variants[i]);
        TRY(loaded_variant_run(variants[i].variant, &state->buffers->cases[0], (garbage){0}, checked, err));
    }
    return true;
}

static void set_blame(void *context, bool is_variant) {
    measure_status *status = context;
    note_progress(status);
    status->current = is_variant ? 0 : EXCUSED;
}

static bool shift_buffers(problem_buffers *buffers, const uint16_t *offsets, error *err) {
    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        if (offsets[i] > 0 && buffers->holds_addresses) {
            return error_set(err, ERROR_INVALID, "the inputs hold addresses, so the buffers cannot be moved");
        }
        guarded_shift(&buffers->arrays[i], offsets[i]);
    }
    return true;
}

/* At a shape of our own choosing, the inputs or the reference may well fail. */
static bool check_only(worker_state *state, const measure_request *request, tracked_variant *tracked,
                       check_result *checked, error *err) {
    measure_status *status = state->setup->status;
    set_blame(status, false);
    TRY(set_up(state, request, err));
    TRY(shift_buffers(state->buffers, request->check.offsets, err));

    *tracked = (tracked_variant){NULL, status, 0};
    take_turn_together(state, tracked);
    TRY(tracked->variant = loaded_variant_load(state->buffers, &request->configs[0], err));
    check_subject subject = {
        tracked->variant, &request->configs[0], state->delayed_sources, request->check.seconds, set_blame, status};
    return checks_run(request->check.checks, &subject, checked, err);
}

/* False for an error that says nothing about the variant, and should end the run. */
static bool take_error(const measure_request *request, const error *failure, measure_result *result) {
    bool cannot_run =
        failure->code == ERROR_LIMIT || (request->kind == MEASURE_CHECK && failure->code == ERROR_INVALID);
    bool crashed = failure->code == ERROR_DEVICE || failure->code == ERROR_TRANSPORT;
    result->outcome = cannot_run ? OUTCOME_OVER_LIMIT : OUTCOME_CRASHED;
    result->is_blameless = failure->code == ERROR_TRANSPORT;
    result->cost_worker = !cannot_run;
    string_copy(result->detail, sizeof result->detail, failure->message);
    return cannot_run || crashed;
}

static void measure(worker_state *state, const measure_request *request, measure_reply *reply) {
    tracked_variant variants[MEASURE_MAX_CONFIGS] = {{0}};
    measure_result *result = &reply->result;
    check_result checked = {0};
    error err;

    if (request->kind == MEASURE_CHECK ? check_only(state, request, variants, &checked, &err)
                                       : check_and_time(state, request, variants, result, &checked, &err)) {
        result->outcome = checked.wrong ? OUTCOME_WRONG : OUTCOME_OK;
        result->is_near_miss = checked.is_near_miss;
        result->cost_worker = checked.wrote_outside;
        string_copy(result->detail, sizeof result->detail, checked.reason);
    } else if (take_error(request, &err, result)) {
        result->is_inconclusive = state->setup->status->current == EXCUSED;
        result->reference_faulted = state->reference_faulted;
    } else {
        reply->failure = err;
    }
    result->culprit = (size_t)MAX(state->setup->status->current, 0);

    /* The other ranks may be left inside a collective. */
    result->cost_worker |= state->session->group && result->outcome != OUTCOME_OK;
    for (size_t i = 0; !result->cost_worker && i < request->count; i++) {
        loaded_variant_free(variants[i].variant);
    }
    if (state->buffers) {
        shift_buffers(state->buffers, (uint16_t[FAMILY_MAX_BUFFERS]){0}, &err);
    }
}

static void describe_conditions(const worker_state *state, const measure_request *request, measure_result *result) {
    result->free_bytes = state->session->free_bytes;
    if (request->kind != MEASURE_CHECK) {
        result->disturbed = gpu_session_is_disturbed(state->session);
        result->is_crowded = monitor_is_shared(&state->session->monitor);
    }
    if (request->kind == MEASURE_FINAL) {
        text tightening = {0};
        problem_buffers_describe_tightening(state->buffers, &tightening);
        string_copy(result->tightening, sizeof result->tightening, text_string(&tightening));
        text_free(&tightening);
    }
}

static bool answer(worker_state *state, const measure_request *request, measure_reply *reply, error *err) {
    if (request->kind == MEASURE_IDENTITY) {
        return identify(state->setup, &reply->environment, err);
    }
    TRY(state->session || open_gpu_session(state, err));
    reply->environment = state->session->device.environment;
    reply->no_trace = state->session->no_trace;

    if (request->kind != MEASURE_NOTHING) {
        TRY(request->check.cases != CASES_AS_STATED || set_up(state, request, err));
        double started_s = clock_now_s();
        measure(state, request, reply);
        reply->result.seconds = clock_now_s() - started_s;
    }
    describe_conditions(state, request, &reply->result);
    return true;
}

/* Nothing is freed at the end: the parent kills the process, and the driver then takes back all that it held. */
void measure_worker_serve(int channel, void *context) {
    const measure_setup *setup = context;
    worker_state state = {.setup = setup, .family = family_at_rank(setup->family, setup->rank)};
    if (setup->placement.ranks > 1) {
        rank_group_prepare(setup->placement, setup->rank);
    }

    measure_request request;
    while (channel_receive(channel, &request, sizeof request) == sizeof request) {
        measure_reply reply = {0};
        error err;
        if (!answer(&state, &request, &reply, &err)) {
            reply.failure = err;
        }
        channel_send(channel, &reply, sizeof reply);
    }
}
