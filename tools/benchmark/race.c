#include "tools/benchmark/race.h"

#include "kernels/compile/parallel.h"
#include "tools/benchmark/seating.h"
#include "tuner/measure/contender.h"

enum {
    MAX_RUNNERS = MAX_ENTRIES + MAX_PEERS
};

typedef struct {
    workbench *bench;
    contender *contenders[MAX_ENTRIES];
    seating seatings[MAX_PEERS];

    timed_work works[MAX_RUNNERS];
    double *times_us[MAX_RUNNERS];    /* Where each work's time goes. */
    contender *variants[MAX_RUNNERS]; /* Of the first works. The peers follow. */
    size_t variant_count;
    size_t count;
} race;

static void add_runner(race *race, timed_work work, double *time_us) {
    race->works[race->count] = work;
    race->times_us[race->count++] = time_us;
}

static contender *compile_and_load(const workbench *bench, const config *config, error *err) {
    const problem *problem = &bench->problem;
    plan *plan = plan_build(problem, config, &problem->family->steps, err);
    if (!plan) {
        return NULL;
    }
    compile_in_parallel(bench->rig->compiler, plan, problem->gpu.compute_capability);
    plan_free(plan);
    return contender_load(bench, config, err);
}

static bool add_entry(race *race, const config *config, size_t entry, heat *heat, error *err) {
    contender **loaded = &race->contenders[entry];
    verdict verdict = {0};
    if (problem_allows(&heat->problem, config, err) && (*loaded = compile_and_load(race->bench, config, err)) &&
        contender_verify(*loaded, &verdict, err) &&
        (!verdict.wrong || error_set(err, ERROR_INVALID, "%s", verdict.reason))) {
        race->variants[race->variant_count++] = *loaded;
        add_runner(race, contender_work(*loaded), &heat->entry_us[entry]);
        return true;
    }

    if (entry == heat->winner) {
        return error_prefix(err, "the stored winner");
    }
    return (err->code == ERROR_INVALID || err->code == ERROR_LIMIT) && !verdict.trespassed;
}

static bool line_up(race *race, const lineup *lineup, const peer_group *peers, heat *heat, error *err) {
    for (size_t i = 0; i < lineup->entry_count; i++) {
        if (!add_entry(race, &lineup->entries[i], i, heat, err)) {
            return false;
        }
    }
    for (size_t i = 0; i < peer_count(peers); i++) {
        if (!seating_open(race->bench, &peers->peers[i], &race->seatings[i], err)) {
            return false;
        }
        add_runner(race, seating_work(&race->seatings[i]), &heat->peer_us[i]);
    }

    seat anywhere = seat_at(race->bench);
    heat->weight = peers->weight ? peers->weight(&anywhere) : 1;
    return true;
}

static bool move_race(void *context, error *err) {
    race *race = context;
    bool ok = workbench_move(race->bench, err);
    for (size_t i = 0; ok && i < race->variant_count; i++) {
        ok = contender_move(race->variants[i], &race->bench->places, err);
        race->works[i].graph = race->variants[i]->graph;
    }
    for (size_t i = race->variant_count; ok && workbench_is_movable(race->bench) && i < race->count; i++) {
        seating *seating = &race->seatings[i - race->variant_count];
        ok = seating_move(seating, &race->bench->places, err);
        race->works[i].graph = seating->graph;
    }
    return ok;
}

static bool time_runners(race *race, heat *heat, error *err) {
    timing timings[MAX_RUNNERS];
    bool ok = workbench_stage(race->bench, 0, err) && timer_compare(race->bench->rig, L2_COLD, race->works, race->count,
                                                                    &(mover){move_race, race}, timings, err);
    for (size_t i = 0; ok && i < race->count; i++) {
        *race->times_us[i] = timings[i].time_us;
        heat->disturbed |= timings[i].disturbed;
    }
    return ok;
}

static void race_free(race *race) {
    for (size_t i = 0; i < MAX_PEERS; i++) {
        seating_close(&race->seatings[i]);
    }
    for (size_t i = 0; i < MAX_ENTRIES; i++) {
        contender_free(race->contenders[i]);
    }
    workbench_free(race->bench);
}

bool race_alone(const rig *rig, const lineup *lineup, heat *heat, error *err) {
    race race = {.bench = workbench_create(rig, lineup->family, &heat->problem.shape, err)};
    bool ok = race.bench && add_entry(&race, &lineup->entries[heat->winner], heat->winner, heat, err) &&
              time_runners(&race, heat, err);
    heat->alone_us = heat->entry_us[heat->winner];
    race_free(&race);
    return ok;
}

bool race_run(const rig *rig, const lineup *lineup, const peer_group *peers, heat *heat, error *err) {
    race race = {.bench = workbench_create(rig, lineup->family, &heat->problem.shape, err)};
    bool ok = race.bench && line_up(&race, lineup, peers, heat, err) && time_runners(&race, heat, err);
    race_free(&race);
    return ok;
}
