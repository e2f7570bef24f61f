#include "tools/benchmark/kernels/comparison.h"

#include "kernels/compile/parallel.h"
#include "tools/benchmark/kernels/loaded_peer.h"
#include "tuner/measure/loaded_variant.h"

enum {
    MAX_RUNNERS = MAX_ENTRIES + MAX_PEERS
};

typedef struct {
    problem_buffers *buffers;
    loaded_variant *by_entry[MAX_ENTRIES];
    loaded_peer peers[MAX_PEERS];

    timed_work works[MAX_RUNNERS];
    double *times_us[MAX_RUNNERS];         /* Where each work's time goes. */
    loaded_variant *variants[MAX_RUNNERS]; /* Of the first works. The peers follow. */
    size_t variant_count;
    size_t count;
} comparison;

static void add_runner(comparison *comparison, timed_work work, double *time_us) {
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

static bool add_entry(comparison *comparison, const config *config, size_t entry, benchmark_case *benchmark_case,
                      error *err) {
    loaded_variant **loaded = &comparison->by_entry[entry];
    check_result checked = {0};
    if (problem_allows(&benchmark_case->problem, config, err) &&
        (*loaded = compile_and_load(comparison->buffers, config, err)) &&
        loaded_variant_verify(*loaded, &checked, err) &&
        (!checked.wrong || error_set(err, ERROR_INVALID, "%s", checked.reason))) {
        comparison->variants[comparison->variant_count++] = *loaded;
        add_runner(comparison, loaded_variant_work(*loaded), &benchmark_case->entry_us[entry]);
        return true;
    }

    if (entry == benchmark_case->winner) {
        return error_prefix(err, "the stored winner");
    }
    return (err->code == ERROR_INVALID || err->code == ERROR_LIMIT) && !checked.wrote_outside;
}

static bool line_up(comparison *comparison, const benchmark_cases *cases, const peer_group *peers,
                    benchmark_case *benchmark_case, error *err) {
    for (size_t i = 0; i < cases->entry_count; i++) {
        if (!add_entry(comparison, &cases->entries[i], i, benchmark_case, err)) {
            return false;
        }
    }
    for (size_t i = 0; i < peer_count(peers); i++) {
        if (!loaded_peer_open(comparison->buffers, &peers->peers[i], &comparison->peers[i], err)) {
            return false;
        }
        add_runner(comparison, loaded_peer_work(&comparison->peers[i]), &benchmark_case->peer_us[i]);
    }

    peer_context anywhere = peer_context_of(comparison->buffers);
    benchmark_case->weight = peers->weight ? peers->weight(&anywhere) : 1;
    return true;
}

static bool move_race(void *context, error *err) {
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

static bool time_runners(comparison *comparison, benchmark_case *benchmark_case, error *err) {
    timing timings[MAX_RUNNERS];
    case_run timed = problem_buffers_case(comparison->buffers, 0);
    bool ok =
        case_run_stage(&timed, err) && timer_compare(comparison->buffers->session, L2_COLD, comparison->works,
                                                     comparison->count, &(mover){move_race, comparison}, timings, err);
    for (size_t i = 0; ok && i < comparison->count; i++) {
        *comparison->times_us[i] = timings[i].time_us;
        benchmark_case->disturbed |= timings[i].disturbed;
    }
    return ok;
}

static void comparison_free(comparison *comparison) {
    for (size_t i = 0; i < MAX_PEERS; i++) {
        loaded_peer_close(&comparison->peers[i]);
    }
    for (size_t i = 0; i < MAX_ENTRIES; i++) {
        loaded_variant_free(comparison->by_entry[i]);
    }
    problem_buffers_free(comparison->buffers);
}

bool comparison_time_winner(const gpu_session *session, const benchmark_cases *cases, benchmark_case *benchmark_case,
                            error *err) {
    comparison comparison = {.buffers = problem_buffers_create(session, cases->family, &benchmark_case->problem.shape,
                                                               CASES_AS_STATED, err)};
    bool ok =
        comparison.buffers &&
        add_entry(&comparison, &cases->entries[benchmark_case->winner], benchmark_case->winner, benchmark_case, err) &&
        time_runners(&comparison, benchmark_case, err);
    benchmark_case->alone_us = benchmark_case->entry_us[benchmark_case->winner];
    comparison_free(&comparison);
    return ok;
}

bool comparison_run(const gpu_session *session, const benchmark_cases *cases, const peer_group *peers,
                    benchmark_case *benchmark_case, error *err) {
    comparison comparison = {.buffers = problem_buffers_create(session, cases->family, &benchmark_case->problem.shape,
                                                               CASES_AS_STATED, err)};
    bool ok = comparison.buffers && line_up(&comparison, cases, peers, benchmark_case, err) &&
              time_runners(&comparison, benchmark_case, err);
    comparison_free(&comparison);
    return ok;
}
