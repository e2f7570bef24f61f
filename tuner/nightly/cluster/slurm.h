/* Slurm, through its commands. Jobs are known by name, so that whoever asks needs no memory of submitting them. */
#ifndef TUNER_NIGHTLY_CLUSTER_SLURM_H
#define TUNER_NIGHTLY_CLUSTER_SLURM_H

#include "base/text.h"
#include "tuner/nightly/nightly_plan.h"

/*
 * The types among the cluster's generic resources, each with a task per node, up to four. A task asks for `ranks` GPUs,
 * or as many as a node has. Strings live in the arena.
 */
bool slurm_find_gpu_types(int ranks, gpu_type_list *result, arena *arena, error *err);

typedef struct {
    const char *name;
    const gpu_type *type;
    const char *script;
    const char *log_folder;
    int64_t limit_minutes;
} slurm_job;

/* `tasks` is an array's list of indexes: "0,2,3". */
bool slurm_submit(const slurm_job *job, const char *tasks, error *err);

/* Sets which of the job's tasks are pending or running. */
bool slurm_list_tasks(const slurm_job *job, bool active[GPU_TYPE_MAX_TASKS], error *err);

bool slurm_cancel(const slurm_job *job, error *err);

/* Appends a word that a POSIX shell reads as just this string. */
void shell_quote(const char *string, text *out);

#endif
