#include "tools/benchmark/kernels/comparison.h"

#include "kernels/compile/parallel.h"
#include "tools/benchmark/kernels/loaded_peer.h"
#include "tuner/measure/loaded_variant.h"

enum {
    MAX_WORKS = MAX_CONFIGS + MAX_PEERS
};

typedef struct {
    problem_buffers *buffers;
    loaded_variant *by_config[MAX_CONFIGS];
    loaded_peer peers[MAX_PEERS];

    timed_work works[MAX_WORKS];
    double *times_us[MAX_WORKS];         /* Where each work's time goes. */
    loaded_variant *variants[MAX_WORKS]; /* Of the first works. The peers follow. */
    size_t variant_count;
    size_t count;
} comparison;

static void add_work(comparison *comparison, timed_work work, double *time_us) {
    comparison->works[comparison->count] = work;
    comparison->times_us[comparison->count++] = time_us;
}

static loaded_variant *compile_and_load(const problem_buffers *buffers, const config *config, error *err) {
    const problem *problem = &buffers->problem;
    plan *plan = plan_build(problem, config, &problem->family->steps, err);
    if (!plan) {
        return NULL;
    }
    bool compiled = compile_plan(buffers->session->compiler, plan, problem->gpu.compute_capability, err);
    plan_free(plan);
    return compiled ? loaded_variant_load(buffers, config, err) : NULL;
}

static bool load_verified(const problem_buffers *buffers, const config *config, loaded_variant **result,
                          check_result *checked, error *err) {
    TRY(problem_allows(&buffers->problem, config, err));
    TRY(*result = compile_and_load(buffers, config, err));
    TRY(loaded_variant_verify(*result, checked, err));
    return !checked->wrong || error_set(err, ERROR_INVALID, "%s", checked->reason);
}

static bool add_variant(comparison *comparison, const config *config, size_t position, benchmark_case *item,
                        error *err) {
    loaded_variant **loaded = &comparison->by_config[position];
    check_result checked = {0};
    if (load_verified(comparison->buffers, config, loaded, &checked, err)) {
        comparison->variants[comparison->variant_count++] = *loaded;
        add_work(comparison, loaded_variant_work(*loaded), &item->config_us[position]);
        return true;
    }

    if (position == item->winner) {
        return error_prefix(err, "the stored winner");
    }
    return (err->code == ERROR_INVALID || err->code == ERROR_LIMIT) && !checked.wrote_outside;
}

static bool load_all(comparison *comparison, const benchmark_cases *cases, const peer_group *peers,
                     benchmark_case *item, error *err) {
    for (size_t i = 0; i < cases->config_count; i++) {
        if (benchmark_cases_compares(cases, item, i) && !add_variant(comparison, &cases->configs[i], i, item, err)) {
            return false;
        }
    }

    peer_context here = peer_context_of(comparison->buffers);
    for (size_t i = 0; i < peer_count(peers); i++) {
        const peer *peer = &peers->peers[i];
        if (!peer->suits || peer->suits(&here)) {
            loaded_peer *loaded = &comparison->peers[comparison->count - comparison->variant_count];
            TRY(loaded_peer_open(comparison->buffers, peer, loaded, err));
            add_work(comparison, loaded_peer_work(loaded), &item->peer_us[i]);
        }
    }
    return true;
}

static bool move_buffers(void *context, error *err) {
    comparison *comparison = context;
    bool ok = problem_buffers_move(comparison->buffers, err);
    for (size_t i = 0; ok && i < comparison->variant_count; i++) {
        ok = loaded_variant_move(comparison->variants[i], &comparison->buffers->places, err);
        comparison->works[i].graph = comparison->variants[i]->graph;
    }
    for (size_t i = comparison->variant_count;
         ok && problem_buffers_is_movable(comparison->buffers) && i < comparison->count; i++) {
        loaded_peer *loaded = &comparison->peers[i - comparison->variant_count];
        ok = loaded_peer_move(loaded, &comparison->buffers->places, err);
        comparison->works[i].graph = loaded->graph;
    }
    return ok;
}

static bool time_works(comparison *comparison, benchmark_case *item, error *err) {
    timing timings[MAX_WORKS];
    case_run timed = problem_buffers_case(comparison->buffers, 0);
    bool ok = case_run_stage(&timed, err) &&
              timer_compare(comparison->buffers->session, L2_COLD, comparison->works, comparison->count,
                            &(mover){move_buffers, comparison}, timings, err);
    for (size_t i = 0; ok && i < comparison->count; i++) {
        *comparison->times_us[i] = timings[i].time_us;
        item->disturbed |= timings[i].disturbed;
    }
    return ok;
}

static void comparison_free(comparison *comparison) {
    for (size_t i = 0; i < MAX_PEERS; i++) {
        loaded_peer_close(&comparison->peers[i]);
    }
    for (size_t i = 0; i < MAX_CONFIGS; i++) {
        loaded_variant_free(comparison->by_config[i]);
    }
    problem_buffers_free(comparison->buffers);
}

bool comparison_time_winner(const gpu_session *session, const benchmark_cases *cases, const peer_group *peers,
                            benchmark_case *item, error *err) {
    comparison comparison = {
        .buffers = problem_buffers_create(session, cases->family, &item->problem.shape, CASES_AS_STATED, err)};
    bool ok = comparison.buffers && add_variant(&comparison, &cases->configs[item->winner], item->winner, item, err) &&
              time_works(&comparison, item, err);
    item->alone_us = item->config_us[item->winner];
    if (ok && peers->weight) {
        peer_context here = peer_context_of(comparison.buffers);
        item->weight = peers->weight(&here);
    }
    comparison_free(&comparison);
    return ok;
}

bool comparison_run(const gpu_session *session, const benchmark_cases *cases, const peer_group *peers,
                    benchmark_case *item, error *err) {
    comparison comparison = {
        .buffers = problem_buffers_create(session, cases->family, &item->problem.shape, CASES_AS_STATED, err)};
    bool ok =
        comparison.buffers && load_all(&comparison, cases, peers, item, err) && time_works(&comparison, item, err);
    comparison_free(&comparison);
    return ok;
}
