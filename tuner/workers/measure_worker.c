#include "tuner/workers/measure_worker.h"

#include "base/chars.h"
#include "kernels/cuda/executable.h"
#include "kernels/model/ranks.h"
#include "kernels/model/shape.h"
#include "tuner/measure/contender.h"
#include "tuner/workers/worker.h"

typedef struct {
    const measure_setup *setup;
    family family; /* As this rank sees it. */
    rig *rig;
    workbench *bench; /* For the latest request's shape. */
    profiler profiler;
} station;

/* A contender that says when it is its turn, so that a crash is laid at the right door. */
typedef struct {
    contender *contender;
    measure_status *status;
    int position;
} entrant;

typedef struct {
    workbench *bench;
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

static bool open_rig(station *station, error *err) {
    const measure_setup *setup = station->setup;
    placement placement = setup->placement;
    rig *rig = station->rig = rig_open(ordinal_of(setup), setup->compiler, err);
    if (!rig) {
        return false;
    }

    station->profiler.rig = rig;
    rig->on_progress = note_progress;
    rig->progress_context = setup->status;
    if (placement.share_gpu) {
        rig->monitor.card = NULL; /* Retaking samples would not rid the card of the other ranks. */
    }
    return placement.ranks == 1 ||
           (rig->team = team_join(setup->board, placement, setup->rank, &rig->device, &rig->monitor, err));
}

static bool set_up(station *station, const measure_request *request, error *err) {
    if (!station->rig && !open_rig(station, err)) {
        return false;
    }
    if (request->kind == MEASURE_NOTHING) {
        return true;
    }
    if (!team_make_room(station->rig->team, request->count, err)) {
        return false;
    }
    if (station->bench && shape_equal(&station->bench->problem.shape, &request->shape)) {
        return true;
    }

    workbench_free(station->bench);
    station->bench = workbench_create(station->rig, &station->family, &request->shape, err);
    return station->bench != NULL;
}

static void take_turn(const entrant *entrant) {
    note_progress(entrant->status); /* First, or the time spent setting up would count against this variant. */
    entrant->status->current = entrant->position;
}

/* No rank goes on while another is stuck in the variant before, which would then not be blamed. */
static void take_turn_together(const station *station, const entrant *entrant) {
    team_meet(station->rig->team);
    take_turn(entrant);
}

static bool prepare_sample(void *context, error *err) {
    const entrant *entrant = context;
    take_turn(entrant);
    timed_work own = contender_work(entrant->contender);
    return own.prepare(own.context, err);
}

static bool move_heat(void *context, error *err) {
    heat *heat = context;
    bool ok = workbench_move(heat->bench, err);
    for (size_t i = 0; ok && i < heat->count; i++) {
        take_turn(&heat->entrants[i]);
        ok = contender_move(heat->entrants[i].contender, &heat->bench->places, err);
        heat->works[i].graph = heat->entrants[i].contender->graph;
    }
    return ok;
}

static bool observe(station *station, const measure_request *request, entrant *entrants, measure_result *result,
                    error *err) {
    if (request->kind == MEASURE_PROFILE) {
        measure_status *status = station->setup->status;
        return profiler_run(&station->profiler, entrants[0].contender, request->l2, &status->profile, err);
    }

    heat heat = {.bench = station->bench, .entrants = entrants, .count = request->count};
    timing timings[MEASURE_MAX_CONFIGS] = {{0}};
    for (size_t i = 0; i < request->count; i++) {
        heat.works[i] = (timed_work){entrants[i].contender->graph, prepare_sample, &entrants[i]};
    }

    /* Ranks keep their buffers in place: NCCL may have registered those of a captured collective. */
    const mover *between_rounds = station->rig->team ? NULL : &(mover){move_heat, &heat};
    bool ok = request->kind == MEASURE_TRIAL
                  ? timer_trial(station->rig, request->l2, heat.works, request->best_us, timings, err)
                  : timer_compare(station->rig, request->l2, heat.works, heat.count, between_rounds, timings, err);
    for (size_t i = 0; i < request->count; i++) {
        result->each[i].timing = timings[i];
    }
    return ok;
}

/* The check after the timing catches a variant that is right only on its first runs. */
static bool run_all(station *station, const measure_request *request, entrant *entrants, measure_result *result,
                    verdict *verdict, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && !verdict->wrong && i < request->count; i++) {
        entrants[i] = (entrant){NULL, station->setup->status, (int)i};
        take_turn_together(station, &entrants[i]);
        contender *loaded = entrants[i].contender = contender_load(station->bench, &request->configs[i], err);
        ok = loaded && contender_verify(loaded, verdict, err);
        result->each[i].registers = loaded ? executable_registers(loaded->executable) : 0;
        result->each[i].spill_bytes = loaded ? executable_local_bytes(loaded->executable) : 0;
    }

    ok = ok && (verdict->wrong || observe(station, request, entrants, result, err));
    size_t rechecked = request->kind == MEASURE_PROFILE ? 0 : request->count; /* A profile can stop in mid-plan. */
    for (size_t i = 0; ok && !verdict->wrong && i < rechecked; i++) {
        take_turn_together(station, &entrants[i]);
        ok = contender_verify_case(entrants[i].contender, 0, verdict, err);
    }
    return ok;
}

static void measure(station *station, const measure_request *request, measure_reply *reply) {
    entrant entrants[MEASURE_MAX_CONFIGS] = {{0}};
    measure_result *result = &reply->result;
    verdict verdict = {0};
    error err;

    if (run_all(station, request, entrants, result, &verdict, &err)) {
        result->outcome = verdict.wrong ? OUTCOME_WRONG : OUTCOME_OK;
        reply->worn_out = verdict.trespassed;
        string_copy(result->detail, sizeof result->detail, verdict.reason);
    } else if (err.code == ERROR_LIMIT || err.code == ERROR_DEVICE || err.code == ERROR_TRANSPORT) {
        result->outcome = err.code == ERROR_LIMIT ? OUTCOME_OVER_LIMIT : OUTCOME_CRASHED;
        result->is_blameless = err.code == ERROR_TRANSPORT;
        reply->worn_out = err.code != ERROR_LIMIT;
        string_copy(result->detail, sizeof result->detail, err.message);
    } else {
        reply->failure = err;
    }
    result->culprit = (size_t)station->setup->status->current;

    /* The other ranks may be left inside a collective. */
    reply->worn_out |= station->rig->team && (result->outcome != OUTCOME_OK || reply->failure.code != ERROR_NONE);
    for (size_t i = 0; !reply->worn_out && i < request->count; i++) {
        contender_free(entrants[i].contender);
    }
}

static bool answer(station *station, const measure_request *request, measure_reply *reply, error *err) {
    if (request->kind == MEASURE_IDENTITY) {
        return identify(station->setup, &reply->environment, err);
    }
    if (!set_up(station, request, err)) {
        return false;
    }

    reply->environment = station->rig->device.environment;
    reply->no_trace = station->rig->no_trace;
    if (request->kind != MEASURE_NOTHING) {
        measure(station, request, reply);
    }
    return true;
}

/* Nothing is freed at the end: the parent kills the process, and the driver then takes back all that it held. */
void measure_worker_serve(int channel, void *context) {
    const measure_setup *setup = context;
    station station = {.setup = setup, .family = family_at_rank(setup->family, setup->rank)};
    if (setup->placement.ranks > 1) {
        team_prepare(setup->placement, setup->rank);
    }

    measure_request request;
    while (channel_receive(channel, &request, sizeof request) == sizeof request) {
        measure_reply reply = {0};
        error err;
        if (!answer(&station, &request, &reply, &err)) {
            reply.failure = err;
        }
        reply.result.disturbed = station.rig && monitor_is_disturbed(&station.rig->monitor);
        channel_send(channel, &reply, sizeof reply);
    }
}
