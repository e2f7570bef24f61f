#include "tuner/tuning/tuning.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "db/store/revisions.h"
#include "kernels/model/ranks.h"
#include "kernels/plan/agreement.h"
#include "kernels/plan/verification.h"
#include "tuner/tuning/shape_run.h"
#include "tuner/verify/checks/delayed_code.h"
#include "tuner/workers/devices.h"
#include "tuner/workers/gpu_lock.h"
#include "tuner/workers/worker.h"

struct tuning {
    const family *family;
    tuning_options options;
    compiler compiler;
    compile_pool *pool;
    measurer *measurer;
    int locks[FAMILY_MAX_RANKS]; /* One for each card. */
    size_t lock_count;
    store *store;
    run run;
    bool lack_was_noticed;
    arena arena;
    const source *delayed_sources; /* Made before the compile workers start, which must see them. */
};

static void notify(const tuning *tuning, const char *notice, const char *detail) {
    text message = {0};
    text_printf(&message, "%s%s", notice, detail);
    tuning->options.on_notice(tuning->options.context, text_string(&message));
    text_free(&message);
}

static bool find_cards(tuning *tuning, error *err) {
    const tuning_options *options = &tuning->options;
    if (!compiler_open(&tuning->compiler, err)) {
        device_list devices;
        error no_gpu;
        *err = devices_list(&devices, &no_gpu) ? *err : no_gpu; /* The greater lack is the one to name. */
        return false;
    }

    placement where = {options->device, options->ranks, options->share_gpu};
    tuning->measurer = measurer_open(where, tuning->family, &tuning->compiler, options->run_limit_s, err);
    for (int rank = 0; tuning->measurer && rank < (options->share_gpu ? 1 : options->ranks); rank++) {
        int lock = gpu_lock_open(measurer_card(tuning->measurer, rank)->uuid, err);
        if (lock < 0) {
            return false;
        }
        tuning->locks[tuning->lock_count++] = lock;
    }
    return tuning->measurer != NULL;
}

static bool await_turn(tuning *tuning, error *err) {
    notify(tuning, "waiting for another run to finish with the ", measurer_card(tuning->measurer, 0)->gpu.name);
    while (!gpu_lock_try_all(tuning->locks, tuning->lock_count)) {
        if (*tuning->options.stop) {
            return error_set(err, ERROR_UNAVAILABLE, "interrupted while waiting for the GPU");
        }
        usleep(1000 * WORKER_POLL_MS);
    }
    return true;
}

static bool occupy_cards(tuning *tuning, error *err) {
    if (!measurer_occupy(tuning->measurer, err)) {
        return false;
    }
    const char *problem = measurer_tracing_problem(tuning->measurer);
    if (problem) {
        notify(tuning, "timing with CUDA events, which add some microseconds to every time: ", problem);
    }
    return true;
}

static bool open_store(tuning *tuning, error *err) {
    store_mode mode = tuning->options.share_gpu ? STORE_MEMORY : STORE_WRITE;
    tuning->store = store_open(tuning->options.database, mode, err);
    return tuning->store != NULL;
}

/* A card that fails leaves no new database behind, and a database that fails does so before any wait. */
static bool open_cards_and_store(tuning *tuning, error *err) {
    return gpu_lock_try_all(tuning->locks, tuning->lock_count)
               ? occupy_cards(tuning, err) && open_store(tuning, err)
               : open_store(tuning, err) && await_turn(tuning, err) && occupy_cards(tuning, err);
}

static bool notify_of_revision(const tuning *tuning, error *err) {
    text note = {0};
    bool ok = revisions_note(tuning->store, tuning->family, &note, err);
    if (ok && note.length > 0) {
        text_truncate(&note, note.length - 1); /* Its newline. */
        notify(tuning, note.data, "");
    }
    text_free(&note);
    return ok;
}

static bool start(tuning *tuning, error *err) {
    const tuning_options *options = &tuning->options;
    const char *strategy = search_strategy_name(options->strategy, err);
    TRY(strategy && family_check_tunable(tuning->family, err));
    TRY(delayed_sources_make(tuning->family, &tuning->arena, &tuning->delayed_sources, err));
    TRY(find_cards(tuning, err));
    TRY(open_cards_and_store(tuning, err));
    TRY(tuning->pool = compile_pool_create(&tuning->compiler, options->compile_workers, options->compile_limit_s, err));
    TRY(run_begin(tuning->store, tuning->family, tuning_environment(tuning), strategy, options->seed, &tuning->run,
                  err));
    return notify_of_revision(tuning, err);
}

tuning *tuning_open(const family *family, const tuning_options *options, error *err) {
    tuning *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (tuning){.family = family, .options = *options};
    result->options.ranks = MAX(options->ranks, 1);
    result->options.no_profile |= options->ranks > 1; /* Counters replay a kernel, which its peers would not. */

    if (!start(result, err)) {
        tuning_close(result);
        return NULL;
    }
    return result;
}

void tuning_close(tuning *tuning) {
    if (!tuning) {
        return;
    }
    compile_pool_free(tuning->pool);
    measurer_close(tuning->measurer);
    for (size_t i = 0; i < tuning->lock_count; i++) {
        close(tuning->locks[i]);
    }

    error ignored; /* Every result is already stored. */
    if (tuning->run.store) {
        run_finish(&tuning->run, &ignored);
    }
    store_close(tuning->store);
    compiler_close(&tuning->compiler);
    arena_free(&tuning->arena);
    free(tuning);
}

const environment *tuning_environment(const tuning *tuning) {
    return measurer_environment(tuning->measurer);
}

const run *tuning_stored_run(const tuning *tuning) {
    return &tuning->run;
}

const tuning_options *tuning_options_of(const tuning *tuning) {
    return &tuning->options;
}

void tuning_drop_prepared(tuning *tuning) {
    compile_pool_drop_queue(tuning->pool);
}

bool tuning_free_bytes(tuning *tuning, size_t *result, error *err) {
    measure_result found;
    TRY(measurer_submit(tuning->measurer, &(measure_request){.kind = MEASURE_NOTHING}, err));
    TRY(measurer_wait(tuning->measurer, &found, err));
    *result = found.free_bytes;
    return true;
}

static bool check_world(const shape_run *shape_run, error *err) {
    const problem *problem = &shape_run->problem;
    const family *family = problem->family;
    int world = ranks_world(family, &problem->shape);
    bool ok = (world == shape_run->options->ranks ||
               error_set(err, ERROR_INVALID, "this shape is tuned with `tuner tune --ranks %d`", world)) &&
              plans_agree(problem, problem_default(problem), &family->reference, err) &&
              plans_agree(problem, problem_default(problem), &family->checker, err);
    for (size_t i = 0; ok && i < family->case_count; i++) {
        ok = plans_agree(problem, problem_default(problem), &family->cases[i].steps, err);
    }
    return ok;
}

static bool compile_verification(const problem *at_rank, void *shape_run, error *err) {
    verification checks;
    const compile_job *failure = NULL;
    bool ok = verification_build(at_rank, &checks, err) &&
              shape_run_compile(shape_run, checks.plans, checks.plan_count, &failure, err);
    verification_free(&checks);
    return ok && (!failure || error_set(err, ERROR_INVALID,
                                        "the reference, the checker or a case does not compile:\n%s", failure->detail));
}

static bool open_search(shape_run *shape_run, error *err) {
    const tuning_options *options = shape_run->options;
    TRY(shape_run->space = space_build_for_search(&shape_run->problem, err));
    TRY(shape_run->search = search_create(options->strategy, shape_run->space, options->seed, err));
    shape_run->report->space_size = space_is_indexed(shape_run->space) ? space_size(shape_run->space) : 0;
    return true;
}

/* The report's kernels are the search's. What the winner's checks compile counts among their time. */
bool shape_run_gather(shape_run *shape_run, bool searches, error *err) {
    tuning_report *report = shape_run->report;
    compile_totals before = compile_pool_totals(shape_run->pool);

    TRY(check_world(shape_run, err));
    TRY(!searches || open_search(shape_run, err));
    TRY(ranks_visit(&shape_run->problem, compile_verification, shape_run, err));
    TRY(shape_run_warm_start(shape_run, err));
    TRY(shape_run_explore(shape_run, err));

    compile_totals after = compile_pool_totals(shape_run->pool);
    report->compiling_s = after.busy_s - before.busy_s;
    report->kernels_compiled = after.compiled - before.compiled;
    report->kernels_cached = after.cached - before.cached;
    return true;
}

shape_run shape_run_begin(tuning *tuning, const shape *shape, tuning_budget budget, tuning_report *report) {
    *report = (tuning_report){.shape = *shape};
    problem problem = {tuning->family, *shape, tuning_environment(tuning)->gpu};
    return (shape_run){
        .options = &tuning->options,
        .run = &tuning->run,
        .pool = tuning->pool,
        .measurer = tuning->measurer,
        .delayed_sources = tuning->delayed_sources,
        .lack_was_noticed = &tuning->lack_was_noticed,
        .problem = problem,
        .budget = budget,
        .started_s = clock_now_s(),
        .report = report,
        .baseline = problem_default(&problem),
        .most_leaders = MEASURE_MAX_CONFIGS - 2,
    };
}

void shape_run_end(shape_run *shape_run) {
    tuning_report *report = shape_run->report;
    for (size_t i = 0; i < shape_run->trials.entries.count; i++) {
        const cached_trial *entry = shape_run->trials.entries.items[i];
        report->outcomes[entry->outcome]++;
        report->disturbed_trials += entry->timing.disturbed;
        if (entry->outcome != OUTCOME_OK && report->first_failure.outcome == OUTCOME_OK) {
            report->first_failure = shape_run_new_trial(shape_run, &entry->config, &entry->variant);
            cached_trial_copy(entry, &report->first_failure);
        }
    }
    report->elapsed_s = clock_now_s() - shape_run->started_s;

    trial_cache_free(&shape_run->trials);
    free(shape_run->ruled_out.items);
    search_free(shape_run->search);
    space_free(shape_run->space);
}

bool tuning_run(tuning *tuning, const shape *shape, tuning_budget budget, tuning_report *report, error *err) {
    shape_run shape_run = shape_run_begin(tuning, shape, budget, report);
    bool ok = shape_run_gather(&shape_run, true, err) && shape_run_decide(&shape_run, err);
    shape_run_end(&shape_run);
    return ok;
}

void tuning_report_add(tuning_report *total, const tuning_report *report) {
    total->new_trials += report->new_trials;
    total->disturbed_trials += report->disturbed_trials;
    total->elapsed_s += report->elapsed_s;
    total->measuring_s += report->measuring_s;
    total->checking_s += report->checking_s;
    total->profiling_s += report->profiling_s;
    total->choosing_s += report->choosing_s;
    total->compiling_s += report->compiling_s;
    total->kernels_compiled += report->kernels_compiled;
    total->kernels_cached += report->kernels_cached;
}
