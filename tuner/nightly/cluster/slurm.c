#include "tuner/nightly/cluster/slurm.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdarg.h>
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

/*
 * A user's defaults for squeue, scancel and sinfo would hide our tasks, or spare them. Those for sbatch, such as an
 * account, stay; but for the one that makes it wait until the job ends.
 */
static char **command_environment(error *err) {
    static const char *const dropped[] = {"SQUEUE_", "SCANCEL_", "SINFO_", "SBATCH_WAIT="};
    size_t count = 0;
    while (environ[count]) {
        count++;
    }
    char **kept = calloc(count + 1, sizeof *kept);
    TRY_OR(kept || error_out_of_memory(err), return NULL);

    for (size_t i = 0, kept_count = 0; i < count; i++) {
        bool is_dropped = false;
        for (size_t j = 0; j < COUNT_OF(dropped); j++) {
            is_dropped |= string_starts_with(environ[i], dropped[j]);
        }
        if (!is_dropped) {
            kept[kept_count++] = environ[i];
        }
    }
    return kept;
}

static bool spawn_and_wait(const char *const *words, FILE *out, FILE *errors, int *status, error *err) {
    char **variables = command_environment(err);
    TRY(variables);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, fileno(out), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(errors), STDERR_FILENO);

    pid_t child = 0;
    int failure = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, variables);
    free(variables);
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

/* sbatch takes -Mname, --clusters=name, and abbreviations of that. */
static const char *clusters_in_option(const char *option) {
    size_t length = strcspn(option, "=");
    if (string_starts_with(option, "-M")) {
        return option + strlen("-M");
    }
    bool is_long = option[length] && length >= strlen("--cl") && strncmp(option, "--clusters", length) == 0;
    return is_long ? option + length + 1 : NULL;
}

/* Where sbatch sends the job, as the last word for squeue and scancel. NULL for this cluster. */
static const char *clusters_option(const gpu_type *type, text *storage) {
    const char *clusters = getenv("SBATCH_CLUSTERS");
    for (size_t i = 0; i < type->option_count; i++) {
        const char *given = clusters_in_option(type->options[i]);
        clusters = given ? given : clusters;
    }
    if (clusters && clusters[0]) {
        text_printf(storage, "--clusters=%s", clusters);
    }
    return storage->data;
}

bool slurm_list_tasks(const slurm_job *job, bool active[GPU_TYPE_MAX_TASKS], error *err) {
    text clusters = {0};
    const char *const words[] = {"squeue", "--noheader", "--all",
                                 "--me",   "--array",    "--format=%K",
                                 "--name", job->name,    clusters_option(job->type, &clusters),
                                 NULL};
    text answer = {0};
    bool ok = text_check(&clusters, err) && run_command(words, &answer, err);
    text_free(&clusters);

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
    text clusters = {0};
    const char *const words[] = {"scancel", user, "--name", job->name, clusters_option(job->type, &clusters), NULL};
    text answer = {0};
    bool ok = text_check(&clusters, err) && run_command(words, &answer, err);
    text_free(&clusters);
    text_free(&answer);
    return ok;
}

typedef struct {
    int ranks;
    gpu_type_list *types;
    arena *arena;
    error *err;
} type_collector;

static const char *PRINTF_LIKE(2) keep(const type_collector *collector, const char *format, ...) {
    char word[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);
    return arena_string(collector->arena, word, collector->err);
}

/* Slurm allows more in a type's name than the names of our files do. */
static const char *name_for(const type_collector *collector, const char *type) {
    if (gpu_type_name_is_valid(type)) {
        return keep(collector, "%s", type);
    }
    int length = (int)MIN(string_word_length(type), GPU_TYPE_MAX_NAME - 9);
    return keep(collector, "%.*s_%.8s", length, type, digest_of(type, strlen(type)).hex);
}

/* `type` is NULL for GPUs of no type. A type is sought in the first partition that has it. */
static bool count_node(const type_collector *collector, const char *type, long gpu_count, const char *partition) {
    const char *name = name_for(collector, type ? type : "gpu");
    const char **options = arena_new(collector->arena, const char *, 2, collector->err);
    TRY(name && options);
    TRY(options[0] = keep(collector, "--partition=%s", partition));
    TRY(options[1] = keep(collector, "--gres=gpu:%s%s%ld", type ? type : "", type ? ":" : "",
                          MAX(1, MIN(gpu_count, collector->ranks))));

    for (size_t i = 0; i < collector->types->count; i++) {
        gpu_type *known = &collector->types->items[i];
        if (string_equal(known->name, name)) {
            bool is_there = string_equal(known->options[0], options[0]);
            known->task_count = MIN(MAX_FOUND_TASKS, known->task_count + is_there);
            known->options = is_there && strverscmp(options[1], known->options[1]) > 0 ? options : known->options;
            return true;
        }
    }
    return array_push(collector->types, ((gpu_type){name, 1, options, 2}), collector->err);
}

/* A line is a partition, its state, and a node's resources: "batch up gpu:h100:4(S:0-1),gpu:2,nic:1". */
static bool count_line(const type_collector *collector, char *line) {
    const char *partition = strsep(&line, " ");
    if (!line || !string_equal(strsep(&line, " "), "up")) {
        return true;
    }

    for (char *resource = NULL; (resource = strsep(&line, ","));) {
        resource[strcspn(resource, "(")] = '\0';
        const char *last_colon = strrchr(resource, ':');
        long gpu_count = last_colon ? strtol(last_colon + 1, NULL, 10) : 1;
        const char *kind = strsep(&resource, ":");
        const char *type = strsep(&resource, ":");
        TRY(!string_equal(kind, "gpu") || count_node(collector, resource ? type : NULL, gpu_count, partition));
    }
    return true;
}

bool slurm_find_gpu_types(int ranks, gpu_type_list *result, arena *arena, error *err) {
    const char *const words[] = {"sinfo", "--noheader", "--Node", "--sort=#P", "--format=%R %a %G", NULL};
    text answer = {0};
    bool ok = run_command(words, &answer, err);
    for (char *rest = answer.data, *line = NULL; ok && (line = strsep(&rest, "\n"));) {
        ok = count_line(&(type_collector){ranks, result, arena, err}, line);
    }
    text_free(&answer);
    return ok &&
           (result->count > 0 ||
            error_set(err, ERROR_NOT_FOUND, "sinfo lists no GPUs; say where they are under \"slurm\" in the plan"));
}
