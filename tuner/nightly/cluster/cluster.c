#include "tuner/nightly/cluster/cluster.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/clock.h"
#include "base/files.h"
#include "db/store/timestamp.h"
#include "tuner/nightly/cluster/slurm.h"
#include "tuner/nightly/state.h"

enum {
    MAX_SUBMISSIONS = 3
};

/* What a task may take beyond its budget and its patience, before Slurm ends it. */
static const double task_overhead_s = 120;

/* The queue is asked less often as time goes on: its controller serves everybody. */
static const double pause_part = 0.05;
static const double shortest_pause_s = 0.5;
static const double longest_pause_s = 30;

typedef struct {
    slurm_job job;
    char name[96];
    state_path script;
    int submissions[GPU_TYPE_MAX_TASKS];
    bool busy;
    error last_failure;
} job_array;

typedef struct {
    const nightly_run *nightly;
    state_path logs;
    job_array *arrays;
    size_t array_count;
} cluster;

static task_name name_of_task(const char *type_name, int64_t index) {
    task_name name;
    snprintf(name.text, sizeof name.text, "%.48s.%d", type_name, (int)index);
    return name;
}

bool cluster_parse_task(const char *typed, task_name *name, shard *shard, error *err) {
    char type_name[sizeof name->text];
    string_copy(type_name, sizeof type_name, typed);
    type_name[strcspn(type_name, ":")] = '\0';

    char *rest = strchr(typed, ':');
    long index = rest ? strtol(rest + 1, &rest, 10) : -1;
    long count = rest && *rest == '/' ? strtol(rest + 1, &rest, 10) : 0;
    if (index < 0 || index >= count || count > GPU_TYPE_MAX_TASKS || *rest || !gpu_type_name_is_valid(type_name)) {
        return error_set(err, ERROR_USAGE, "--task takes TYPE:INDEX/COUNT, such as h100:0/4, not \"%s\"", typed);
    }
    *name = name_of_task(type_name, index);
    shard->index = (size_t)index;
    shard->count = (size_t)count;
    return true;
}

static state_path report_of_task(const cluster *cluster, const job_array *array, int64_t index) {
    return state_task_file(cluster->nightly->state, name_of_task(array->job.type->name, index).text, "json");
}

static bool write_script(const job_array *array, const char *const *task_words, error *err) {
    const gpu_type *type = array->job.type;
    text script = {0};
    text_append(&script, "#!/bin/sh\nexec");
    for (const char *const *word = task_words; *word; word++) {
        text_append(&script, " ");
        shell_quote(*word, &script);
    }
    text_printf(&script, " \"--task=%s:$SLURM_ARRAY_TASK_ID/%" PRId64 "\"\n", type->name, type->task_count);

    bool ok = text_check(&script, err) && file_replace(array->script.text, script.data, script.length, err);
    text_free(&script);
    return ok;
}

static double task_limit_s(const nightly_run *nightly) {
    return nightly->plan->budget_s + nightly->patience_s + task_overhead_s;
}

static bool prepare(cluster *cluster, const gpu_type_list *types, const char *const *task_words, error *err) {
    const nightly_run *nightly = cluster->nightly;
    cluster->logs = state_logs(nightly->state);
    cluster->arrays = calloc(types->count, sizeof *cluster->arrays);
    bool ok = (cluster->arrays || error_out_of_memory(err)) && folder_create(cluster->logs.text, err);

    for (; ok && cluster->array_count < types->count; cluster->array_count++) {
        const gpu_type *type = &types->items[cluster->array_count];
        job_array *array = &cluster->arrays[cluster->array_count];
        snprintf(array->name, sizeof array->name, "tuner-%s-%.8s", type->name,
                 digest_of(nightly->state, strlen(nightly->state)).hex);
        array->script = state_task_file(nightly->state, type->name, "sh");
        array->job = (slurm_job){array->name, type, array->script.text, cluster->logs.text,
                                 (int64_t)ceil(fmin(task_limit_s(nightly) / 60, INT32_MAX))};
        ok = write_script(array, task_words, err);
    }
    return ok;
}

/* The queue is read before the reports, so a task that ends in between is not taken for lost. */
static bool submit_missing_tasks(const cluster *cluster, job_array *array, error *err) {
    bool active[GPU_TYPE_MAX_TASKS];
    array->busy = true;
    TRY(slurm_list_tasks(&array->job, active, err));

    text missing = {0};
    bool again = false;
    array->busy = false;
    for (int64_t i = 0; i < array->job.type->task_count; i++) {
        bool wanted = !active[i] && access(report_of_task(cluster, array, i).text, F_OK) != 0 &&
                      array->submissions[i] < MAX_SUBMISSIONS;
        if (wanted) {
            text_printf(&missing, "%s%" PRId64, missing.length > 0 ? "," : "", i);
            again |= array->submissions[i]++ > 0;
        }
        array->busy |= wanted || active[i];
    }

    bool ok = text_check(&missing, err) && (missing.length == 0 || slurm_submit(&array->job, missing.data, err));
    if (ok && missing.length > 0) {
        nightly_run_notify(cluster->nightly, "submitted %s[%s]%s", array->name, missing.data, again ? " again" : "");
    }
    text_free(&missing);
    return ok;
}

/* A controller that is down, or that refuses one type's job, does not end the run. */
static bool poll_arrays(const cluster *cluster, bool *busy, error *err) {
    *busy = false;
    for (job_array *array = cluster->arrays; array < cluster->arrays + cluster->array_count; array++) {
        if (!submit_missing_tasks(cluster, array, err)) {
            if (err->code != ERROR_UNAVAILABLE) {
                return false;
            }
            if (!string_equal(array->last_failure.message, err->message)) {
                nightly_run_notify(cluster->nightly, "%s: %s", array->name, err->message);
            }
            array->last_failure = *err;
        }
        *busy |= array->busy;
    }
    return true;
}

static bool await_tasks(const cluster *cluster, error *err) {
    const nightly_run *nightly = cluster->nightly;
    double started_s = clock_now_s();
    double end_s = started_s + nightly->plan->queue_wait_s + nightly->plan->budget_s;
    double next_s = started_s;

    for (bool busy = true; busy; usleep(50000)) {
        double now_s = clock_now_s();
        if (*nightly->tuning.stop) {
            return error_set(err, ERROR_UNAVAILABLE,
                             "interrupted; the tasks go on, and the same command collects them");
        }
        if (now_s >= next_s && !poll_arrays(cluster, &busy, err)) {
            return false;
        }
        if (now_s >= end_s) {
            break;
        }
        if (now_s >= next_s) {
            next_s =
                fmin(end_s, now_s + fmin(fmax(pause_part * (now_s - started_s), shortest_pause_s), longest_pause_s));
        }
    }
    return true;
}

static void report_lost_task(const cluster *cluster, const job_array *array, const char *name, nightly_report *report) {
    text trouble = {0};
    if (array->busy) {
        text_printf(&trouble, "was cancelled: it had not finished within \"queue_wait\" and the budget");
    } else {
        text_printf(&trouble, "left no report in %d attempts; see %s", MAX_SUBMISSIONS, cluster->logs.text);
    }
    if (array->last_failure.code != ERROR_NONE) {
        text_printf(&trouble, " (%s)", array->last_failure.message);
    }
    report_add_trouble(report, "task %s %s", name, text_string(&trouble));
    text_free(&trouble);
}

static void collect_reports(const cluster *cluster, const job_array *array, nightly_report *report) {
    error failure;
    if (array->busy && !slurm_cancel(&array->job, &failure)) {
        report_add_trouble(report, "%s", failure.message);
    }
    for (int64_t i = 0; i < array->job.type->task_count; i++) {
        task_name name = name_of_task(array->job.type->name, i);
        json_t *object = json_load_file(report_of_task(cluster, array, i).text, 0, NULL);
        nightly_report part = report_from_json(object);
        if (part.started_at != 0) {
            report_merge(report, &part, name.text);
        } else {
            report_lost_task(cluster, array, name.text, report);
        }
        report_free(&part);
        json_decref(object);
    }
}

static bool send_merged_report(const cluster *cluster, nightly_report *report, error *err) {
    report->budget_s = cluster->nightly->plan->budget_s;
    report->threshold = cluster->nightly->plan->threshold;
    for (size_t i = 0; i < cluster->array_count; i++) {
        collect_reports(cluster, &cluster->arrays[i], report);
    }
    if (report->started_at == 0) {
        report->started_at = report->finished_at = timestamp_now();
    }
    TRY(nightly_run_send_report(cluster->nightly, report, err));

    for (const job_array *array = cluster->arrays; array < cluster->arrays + cluster->array_count; array++) {
        for (int64_t i = 0; i < array->job.type->task_count; i++) {
            unlink(report_of_task(cluster, array, i).text);
        }
    }
    return true;
}

/* A wrong token is better found now than by every task. A server that is down may be back in time. */
static bool check_server(const nightly_run *nightly, error *err) {
    remote server = nightly_run_server_at_start(nightly);
    return client_check_upload(&server, err) || err->code == ERROR_UNAVAILABLE;
}

bool cluster_run(const nightly_run *nightly, const char *const *task_words, nightly_report *report, error *err) {
    if (strchr(nightly->state, '\\')) {
        return error_set(err, ERROR_INVALID,
                         "Slurm cannot write logs to a path with a backslash; name another with --state");
    }
    TRY(check_server(nightly, err));
    int lock = state_lock(nightly->state, state_task_file(nightly->state, "all", "night").text, err);
    TRY(lock >= 0);

    arena names = {0};
    gpu_type_list found = {0};
    const gpu_type_list *types = nightly->plan->gpu_types.count > 0 ? &nightly->plan->gpu_types : &found;
    cluster cluster = {.nightly = nightly};
    bool ok = types != &found || slurm_find_gpu_types(nightly_plan_most_ranks(nightly->plan), &found, &names, err);
    ok = ok && prepare(&cluster, types, task_words, err);
    ok = ok && await_tasks(&cluster, err);
    ok = ok && send_merged_report(&cluster, report, err);

    free(cluster.arrays);
    free(found.items);
    arena_free(&names);
    close(lock);
    return ok;
}
