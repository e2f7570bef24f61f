#include "tuner/nightly/cluster/slurm.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/files.h"

enum {
    MAX_FOUND_TASKS = 4
};

void shell_quote(const char *string, text *out) {
    text_append(out, "'");
    for (const char *at = string; *at; at++) {
        text_append_bytes(out, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    }
    text_append(out, "'");
}

static void append_file(FILE *file, text *out) {
    char chunk[4096];
    rewind(file);
    for (size_t size = 0; (size = fread(chunk, 1, sizeof chunk, file)) > 0;) {
        text_append_bytes(out, chunk, size);
    }
}

static bool spawn_and_wait(const char *const *words, FILE *out, FILE *errors, int *status, error *err) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, fileno(out), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(errors), STDERR_FILENO);

    pid_t child = 0;
    int failure = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure == ENOENT) {
        return error_set(err, ERROR_NOT_FOUND, "there is no %s on PATH; run this on a host of the Slurm cluster",
                         words[0]);
    }
    errno = failure;
    return (failure == 0 && TEMP_FAILURE_RETRY(waitpid(child, status, 0)) == child) ||
           error_set_errno(err, "cannot run %s", words[0]);
}

/* Slurm's commands give up on a controller by themselves. One that fails is ERROR_UNAVAILABLE, with what it said. */
static bool run_command(const char *const *words, text *answer, error *err) {
    FILE *out = file_open_temporary(err);
    FILE *errors = out ? file_open_temporary(err) : NULL;
    int status = 0;
    bool ok = errors && spawn_and_wait(words, out, errors, &status, err);
    if (ok) {
        append_file(status == 0 ? out : errors, answer);
        int length = (int)answer->length - (answer->length > 0);
        ok = status == 0 ? text_check(answer, err)
                         : error_set(err, ERROR_UNAVAILABLE, "%s failed: %.*s", words[0], length, text_string(answer));
    }

    if (errors) {
        fclose(errors);
    }
    if (out) {
        fclose(out);
    }
    return ok;
}

/* In the name of a log, Slurm reads % as the start of a pattern. */
static void append_log_option(const slurm_job *job, text *out) {
    text_append(out, "--output=");
    for (const char *at = job->log_folder; *at; at++) {
        text_printf(out, "%s%c", *at == '%' ? "%" : "", *at);
    }
    text_printf(out, "/%s-%%A_%%a.log", job->name);
}

/* The type's options may change the defaults that come before them, but not what comes after. */
bool slurm_submit(const slurm_job *job, const char *tasks, error *err) {
    char limit[32];
    snprintf(limit, sizeof limit, "--time=%" PRId64, job->limit_minutes);
    text log = {0};
    append_log_option(job, &log);
    const char *const before[] = {"sbatch", "--nodes=1", "--ntasks=1", "--export=ALL", limit, text_string(&log)};
    const char *const after[] = {"--job-name", job->name, "--array", tasks, job->script, NULL};

    ARRAY(const char *) words = {0};
    bool ok = text_check(&log, err);
    for (size_t i = 0; ok && i < COUNT_OF(before); i++) {
        ok = array_push(&words, before[i], err);
    }
    for (size_t i = 0; ok && i < job->type->option_count; i++) {
        ok = array_push(&words, job->type->options[i], err);
    }
    for (size_t i = 0; ok && i < COUNT_OF(after); i++) {
        ok = array_push(&words, after[i], err);
    }

    text answer = {0};
    ok = ok && run_command(words.items, &answer, err);
    text_free(&answer);
    text_free(&log);
    free(words.items);
    return ok;
}

bool slurm_list_tasks(const slurm_job *job, bool active[GPU_TYPE_MAX_TASKS], error *err) {
    const char *const words[] = {"squeue",      "--noheader", "--all",   "--me", "--array",
                                 "--format=%K", "--name",     job->name, NULL};
    text answer = {0};
    bool ok = run_command(words, &answer, err);

    memset(active, false, GPU_TYPE_MAX_TASKS * sizeof *active);
    for (char *rest = ok ? answer.data : NULL, *line = NULL; (line = strsep(&rest, "\n"));) {
        char *end = NULL;
        long index = strtol(line, &end, 10);
        if (end > line && index >= 0 && index < GPU_TYPE_MAX_TASKS) {
            active[index] = true;
        }
    }
    text_free(&answer);
    return ok;
}

bool slurm_cancel(const slurm_job *job, error *err) {
    char user[32];
    snprintf(user, sizeof user, "--user=%u", getuid());
    text answer = {0};
    bool ok = run_command((const char *const[]){"scancel", user, "--name", job->name, NULL}, &answer, err);
    text_free(&answer);
    return ok;
}

typedef struct {
    gpu_type_list *types;
    arena *arena;
    error *err;
} type_collector;

static const char *join(const type_collector *collector, const char *prefix, const char *string, const char *suffix) {
    size_t size = strlen(prefix) + strlen(string) + strlen(suffix) + 1;
    char *joined = arena_new(collector->arena, char, size, collector->err);
    if (joined) {
        snprintf(joined, size, "%s%s%s", prefix, string, suffix);
    }
    return joined;
}

/* `name` is NULL for GPUs of no type. A type is sought in the first partition that has it. */
static bool count_node(const type_collector *collector, const char *name, const char *partition) {
    const char *wanted = join(collector, "--partition=", partition, "");
    for (size_t i = 0; wanted && i < collector->types->count; i++) {
        gpu_type *known = &collector->types->items[i];
        if (string_equal(known->name, name ? name : "gpu")) {
            known->task_count = MIN(MAX_FOUND_TASKS, known->task_count + string_equal(known->options[0], wanted));
            return true;
        }
    }

    const char **options = wanted ? arena_new(collector->arena, const char *, 2, collector->err) : NULL;
    gpu_type added = {options ? arena_string(collector->arena, name ? name : "gpu", collector->err) : NULL, 1, options,
                      2};
    if (!added.name) {
        return false;
    }
    options[0] = wanted;
    options[1] = name ? join(collector, "--gres=gpu:", name, ":1") : "--gres=gpu:1";
    return options[1] && array_push(collector->types, added, collector->err);
}

/* A line is a partition, its state, and a node's resources: "batch up gpu:h100:4(S:0-1),gpu:2,nic:1". */
static bool count_line(const type_collector *collector, char *line) {
    const char *partition = strsep(&line, " ");
    if (!line || !string_equal(strsep(&line, " "), "up")) {
        return true;
    }

    bool ok = true;
    for (char *resource = NULL; ok && (resource = strsep(&line, ","));) {
        resource[strcspn(resource, "(")] = '\0';
        const char *kind = strsep(&resource, ":");
        const char *name = strsep(&resource, ":");
        bool has_type = resource != NULL;
        ok = !string_equal(kind, "gpu") || (has_type && !gpu_type_name_is_valid(name)) ||
             count_node(collector, has_type ? name : NULL, partition);
    }
    return ok;
}

bool slurm_find_gpu_types(gpu_type_list *result, arena *arena, error *err) {
    const char *const words[] = {"sinfo", "--noheader", "--Node", "--sort=#P", "--format=%R %a %G", NULL};
    text answer = {0};
    bool ok = run_command(words, &answer, err);
    for (char *rest = answer.data, *line = NULL; ok && (line = strsep(&rest, "\n"));) {
        ok = count_line(&(type_collector){result, arena, err}, line);
    }
    text_free(&answer);
    return ok &&
           (result->count > 0 ||
            error_set(err, ERROR_NOT_FOUND, "sinfo lists no GPUs; say where they are under \"slurm\" in the plan"));
}
