#include "tuner/workers/measure_worker.h"

#include "base/chars.h"
#include "kernels/model/ranks.h"
#include "kernels/model/shape.h"
#include "kernels/runtime/executable.h"
#include "tuner/measure/loaded_variant.h"
#include "tuner/workers/worker.h"

typedef struct {
    const measure_setup *setup;
    family family; /* As this rank sees it. */
    gpu_session *session;
    problem_buffers *buffers; /* For the latest request's shape. */
    profiler profiler;
} worker_state;

/* A loaded variant that says when it is its turn, so that a crash is laid at the right door. */
typedef struct {
    loaded_variant *variant;
    measure_status *status;
    int position;
} entrant;

typedef struct {
    problem_buffers *buffers;
    entrant *entrants;
    timed_work works[MEASURE_MAX_CONFIGS];
    size_t count;
} heat;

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

    state->profiler.session = session;
    session->on_progress = note_progress;
    session->progress_context = setup->status;
    if (placement.share_gpu) {
        session->monitor.card = NULL; /* Retaking samples would not rid the card of the other ranks. */
    }
    return placement.ranks == 1 || (session->group = rank_group_join(setup->board, placement, setup->rank,
                                                                     &session->device, &session->monitor, err));
}

static bool set_up(worker_state *state, const measure_request *request, error *err) {
    if (!state->session && !open_gpu_session(state, err)) {
        return false;
    }
    if (request->kind == MEASURE_NOTHING) {
        return true;
    }
    if (!rank_group_make_room(state->session->group, request->count, err)) {
        return false;
    }
    if (state->buffers && shape_equal(&state->buffers->problem.shape, &request->shape)) {
        return true;
    }

    problem_buffers_free(state->buffers);
    state->buffers = problem_buffers_create(state->session, &state->family, &request->shape, err);
    return state->buffers != NULL;
}

static void take_turn(const entrant *entrant) {
    note_progress(entrant->status); /* First, or the time spent setting up would count against this variant. */
    entrant->status->current = entrant->position;
}

/* No rank goes on while another is stuck in the variant before, which would then not be blamed. */
static void take_turn_together(const worker_state *state, const entrant *entrant) {
    rank_group_barrier(state->session->group);
    take_turn(entrant);
}

static bool prepare_sample(void *context, error *err) {
    const entrant *entrant = context;
    take_turn(entrant);
    timed_work own = loaded_variant_work(entrant->variant);
    return own.prepare(own.context, err);
}

static bool move_heat(void *context, error *err) {
    heat *heat = context;
    bool ok = problem_buffers_move(heat->buffers, err);
    for (size_t i = 0; ok && i < heat->count; i++) {
        take_turn(&heat->entrants[i]);
        ok = loaded_variant_move(heat->entrants[i].variant, &heat->buffers->places, err);
        heat->works[i].graph = heat->entrants[i].variant->graph;
    }
    return ok;
}

static bool observe(worker_state *state, const measure_request *request, entrant *entrants, measure_result *result,
                    error *err) {
    if (request->kind == MEASURE_PROFILE) {
        measure_status *status = state->setup->status;
        return profiler_run(&state->profiler, entrants[0].variant, request->l2, &status->profile, err);
    }

    heat heat = {.buffers = state->buffers, .entrants = entrants, .count = request->count};
    timing timings[MEASURE_MAX_CONFIGS] = {{0}};
    for (size_t i = 0; i < request->count; i++) {
        heat.works[i] = (timed_work){entrants[i].variant->graph, prepare_sample, &entrants[i]};
    }

    /* Ranks keep their buffers in place: NCCL may have registered those of a captured collective. */
    const mover *between_rounds = state->session->group ? NULL : &(mover){move_heat, &heat};
    bool ok = request->kind == MEASURE_TRIAL
                  ? timer_trial(state->session, request->l2, heat.works, request->best_us, timings, err)
                  : timer_compare(state->session, request->l2, heat.works, heat.count, between_rounds, timings, err);
    for (size_t i = 0; i < request->count; i++) {
        result->each[i].timing = timings[i];
    }
    return ok;
}

/* The check after the timing catches a variant that is right only on its first runs. */
static bool run_all(worker_state *state, const measure_request *request, entrant *entrants, measure_result *result,
                    check_result *checked, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && !checked->wrong && i < request->count; i++) {
        entrants[i] = (entrant){NULL, state->setup->status, (int)i};
        take_turn_together(state, &entrants[i]);
        loaded_variant *loaded = entrants[i].variant = loaded_variant_load(state->buffers, &request->configs[i], err);
        ok = loaded && loaded_variant_verify(loaded, checked, err);
        result->each[i].registers = loaded ? executable_registers(loaded->executable) : 0;
        result->each[i].spill_bytes = loaded ? executable_local_bytes(loaded->executable) : 0;
    }

    ok = ok && (checked->wrong || observe(state, request, entrants, result, err));
    size_t rechecked = request->kind == MEASURE_PROFILE ? 0 : request->count; /* A profile can stop in mid-plan. */
    for (size_t i = 0; ok && !checked->wrong && i < rechecked; i++) {
        take_turn_together(state, &entrants[i]);
        ok = loaded_variant_verify_case(entrants[i].variant, 0, checked, err);
    }
    return ok;
}

static void measure(worker_state *state, const measure_request *request, measure_reply *reply) {
    entrant entrants[MEASURE_MAX_CONFIGS] = {{0}};
    measure_result *result = &reply->result;
    check_result checked = {0};
    error err;

    if (run_all(state, request, entrants, result, &checked, &err)) {
        result->outcome = checked.wrong ? OUTCOME_WRONG : OUTCOME_OK;
        reply->context_is_lost = checked.wrote_outside;
        string_copy(result->detail, sizeof result->detail, checked.reason);
    } else if (err.code == ERROR_LIMIT || err.code == ERROR_DEVICE || err.code == ERROR_TRANSPORT) {
        result->outcome = err.code == ERROR_LIMIT ? OUTCOME_OVER_LIMIT : OUTCOME_CRASHED;
        result->is_blameless = err.code == ERROR_TRANSPORT;
        reply->context_is_lost = err.code != ERROR_LIMIT;
        string_copy(result->detail, sizeof result->detail, err.message);
    } else {
        reply->failure = err;
    }
    result->culprit = (size_t)state->setup->status->current;

    /* The other ranks may be left inside a collective. */
    reply->context_is_lost |=
        state->session->group && (result->outcome != OUTCOME_OK || reply->failure.code != ERROR_NONE);
    for (size_t i = 0; !reply->context_is_lost && i < request->count; i++) {
        loaded_variant_free(entrants[i].variant);
    }
}

static bool answer(worker_state *state, const measure_request *request, measure_reply *reply, error *err) {
    if (request->kind == MEASURE_IDENTITY) {
        return identify(state->setup, &reply->environment, err);
    }
    if (!set_up(state, request, err)) {
        return false;
    }

    reply->environment = state->session->device.environment;
    reply->no_trace = state->session->no_trace;
    if (request->kind != MEASURE_NOTHING) {
        measure(state, request, reply);
    }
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
        reply.result.disturbed = state.session && monitor_is_disturbed(&state.session->monitor);
        channel_send(channel, &reply, sizeof reply);
    }
}
