#include "tuner/bench/bench.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/chars.h"
#include "kernels/plan/limits.h"
#include "kernels/plan/verification.h"
#include "tuner/workers/compile_pool.h"
#include "tuner/workers/gpu_lock.h"
#include "tuner/workers/worker.h"

struct bench {
    const family *original;
    family family; /* See add_baselines. */
    arena memory;
    bench_options options;
    compiler compiler;
    compile_pool *pool;
    measurer *measurer;
    int lock;
};

/*
 * A worker times configurations of one family. So the baselines become such: the copy gets one more parameter, whose
 * value 0 picks the family's own steps, and whose others pick a baseline's.
 */
static bool add_baselines(family *copy, arena *memory, error *err) {
    if (copy->parameter_count == FAMILY_MAX_PARAMETERS) {
        return error_set(err, ERROR_LIMIT, "a family with baselines has at most %d parameters",
                         FAMILY_MAX_PARAMETERS - 1);
    }
    size_t count = 1 + copy->baseline_count;
    value *values = arena_new(memory, value, count, err);
    step *branches = arena_new(memory, step, count, err);
    const scope *names = NULL;
    TRY(values && branches &&
        scope_add_slot(&names, "baseline", SLOT_FIRST_PARAMETER + copy->parameter_count, memory, err));

    for (size_t i = 0; i < count; i++) {
        char condition[48];
        snprintf(condition, sizeof condition, "baseline == %zu", i);
        values[i] = value_int((int64_t)i);
        branches[i] = (step){STEP_GROUP, "baselines", .steps = i == 0 ? copy->steps : copy->baselines[i - 1].steps};
        TRY(branches[i].condition = expr_parse(condition, names, memory, err));
    }

    copy->parameters[copy->parameter_count++] = (parameter){"baseline", values, count};
    copy->steps = (step_list){branches, count};
    copy->reference = copy->default_is_reference ? copy->steps : copy->reference;
    return true;
}

static config config_of(const bench *bench, const bench_entry *entry) {
    config result = entry->config;
    if (entry->baseline) {
        result.index[bench->original->parameter_count] = (uint16_t)(1 + entry->baseline - bench->original->baselines);
    }
    return result;
}

static bool await_gpu(bench *bench, error *err) {
    const environment *card = measurer_card(bench->measurer, 0);
    TRY((bench->lock = gpu_lock_open(card->uuid, err)) >= 0);
    if (!gpu_lock_try(bench->lock)) {
        fprintf(stderr, "waiting for another run to finish with the %s\n", card->gpu.name);
    }
    while (!gpu_lock_try(bench->lock)) {
        usleep(1000 * WORKER_POLL_MS);
    }
    return measurer_occupy(bench->measurer, err);
}

static bool start(bench *bench, error *err) {
    const bench_options *options = &bench->options;
    TRY(family_check_tunable(&bench->family, err));
    TRY(bench->family.baseline_count == 0 || add_baselines(&bench->family, &bench->memory, err));
    TRY(compiler_open(&bench->compiler, err));

    placement where = {options->device, 1, false};
    TRY(bench->measurer = measurer_open(where, &bench->family, &bench->compiler, options->run_limit_s, err));
    TRY(bench->pool = compile_pool_create(&bench->compiler, options->compile_workers, options->compile_limit_s, err));
    return await_gpu(bench, err);
}

bench *bench_open(const family *family, const bench_options *options, error *err) {
    bench *result = malloc(sizeof *result);
    TRY_OR(result || error_out_of_memory(err), return NULL);
    *result = (bench){family, *family, .options = *options, .lock = -1};
    if (!start(result, err)) {
        bench_close(result);
        return NULL;
    }
    return result;
}

void bench_close(bench *bench) {
    if (!bench) {
        return;
    }
    compile_pool_free(bench->pool);
    measurer_close(bench->measurer);
    if (bench->lock >= 0) {
        close(bench->lock);
    }
    compiler_close(&bench->compiler);
    arena_free(&bench->memory);
    free(bench);
}

const environment *bench_environment(const bench *bench) {
    return measurer_environment(bench->measurer);
}

static void rule_out(bench_entry *entry, outcome outcome, const char *detail) {
    entry->outcome = outcome;
    string_copy(entry->detail, sizeof entry->detail, detail);
}

static bool submit_entry(const bench *bench, const problem *problem, bench_entry *entry, compile_batch *kernels,
                         error *err) {
    config chosen = config_of(bench, entry);
    error why;
    bool is_legal = entry->baseline || problem_allows(problem, &chosen, &why);
    plan *built = is_legal ? plan_build(problem, &chosen, &problem->family->steps, &why) : NULL;
    bool can_run = built && plan_check_limits(built, &problem->gpu, &why);
    rule_out(entry, can_run ? OUTCOME_OK : OUTCOME_OVER_LIMIT, can_run ? "" : why.message);

    bool ok = !can_run || compile_pool_submit(bench->pool, built, problem->gpu.compute_capability, kernels, err);
    plan_free(built);
    return ok;
}

static bool submit_verification(const bench *bench, const problem *problem, compile_batch *kernels, error *err) {
    verification checks;
    bool ok = verification_build(problem, &checks, err);
    for (size_t i = 0; ok && i < checks.plan_count; i++) {
        ok = compile_pool_submit(bench->pool, checks.plans[i], problem->gpu.compute_capability, kernels, err);
    }
    verification_free(&checks);
    return ok;
}

/* The batch after the entries' is that of the verification. */
static bool compile_all(const bench *bench, const problem *problem, bench_entry *entries, size_t count,
                        compile_batch *batches, error *err) {
    TRY(submit_verification(bench, problem, &batches[count], err));
    for (size_t i = 0; i < count; i++) {
        TRY(submit_entry(bench, problem, &entries[i], &batches[i], err));
    }

    for (size_t i = 0; i <= count; i++) {
        while (!compile_batch_is_settled(&batches[i])) {
            TRY(compile_pool_advance(bench->pool, -1, err));
        }
        const compile_job *failure = compile_batch_failure(&batches[i]);
        if (failure && i == count) {
            return error_set(err, ERROR_INVALID, "the reference, the checker or a case does not compile:\n%s",
                             failure->detail);
        }
        if (failure) {
            rule_out(&entries[i], failure->outcome, failure->detail);
        }
    }
    return true;
}

/* One that fails spoils the round, which is then run again without it. */
static bool time_entries(const bench *bench, const shape *shape, bench_entry *entries, size_t count, error *err) {
    measure_request request = {.kind = MEASURE_FINAL, .shape = *shape, .l2 = bench->options.l2};
    bench_entry *running[BENCH_MAX_ENTRIES];
    for (size_t i = 0; i < count; i++) {
        if (entries[i].outcome == OUTCOME_OK) {
            running[request.count] = &entries[i];
            request.configs[request.count++] = config_of(bench, &entries[i]);
        }
    }
    if (request.count == 0) {
        return true;
    }

    measure_result result;
    TRY(measurer_submit(bench->measurer, &request, err) && measurer_wait(bench->measurer, &result, err));
    if (result.outcome != OUTCOME_OK) {
        rule_out(running[result.culprit < request.count ? result.culprit : 0], result.outcome, result.detail);
        return time_entries(bench, shape, entries, count, err);
    }
    for (size_t i = 0; i < request.count; i++) {
        running[i]->timing = result.each[i].timing;
    }
    return true;
}

bool bench_run(bench *bench, const shape *shape, bench_entry *entries, size_t count, error *err) {
    problem at_shape = {&bench->family, *shape, bench_environment(bench)->gpu};
    compile_batch batches[BENCH_MAX_ENTRIES + 1] = {{0}};
    bool ok = compile_all(bench, &at_shape, entries, count, batches, err);
    for (size_t i = 0; i <= count; i++) {
        free(batches[i].items);
    }
    return ok && time_entries(bench, shape, entries, count, err);
}
