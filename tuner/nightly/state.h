/*
 * The folder in which nightly runs keep what must outlive a process. It holds no SQLite, so the nodes of a cluster
 * share it.
 *
 *   HOST.checkpoint    how far a run has come
 *   outbox/            results that the server has not taken yet
 *   server-GPU.jsonl   what the server last said about a GPU model
 *   tasks/             the scripts, checkpoints and reports of Slurm's tasks
 *   logs/              their output
 */
#ifndef TUNER_NIGHTLY_STATE_H
#define TUNER_NIGHTLY_STATE_H

#include <limits.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    char text[PATH_MAX];
} state_path;

/* An absolute path: `chosen`, else one for the server in the XDG data folder, else one beside the database. */
bool state_locate(const char *chosen, const char *server_url, const char *database, state_path *result, error *err);

/* `task_name` may be NULL. */
state_path state_checkpoint(const char *state, const char *task_name);
state_path state_task_file(const char *state, const char *name, const char *ending);
state_path state_snapshot(const char *state, const char *gpu_name);
state_path state_outbox(const char *state);
state_path state_logs(const char *state);

/* Makes the folders, and keeps a second run off the file at `path`. Gives a descriptor to close, or -1. */
int state_lock(const char *state, const char *path, error *err);

/* Removes the logs that were last written before a moment of timestamp.h, and adds to the count. */
bool state_prune_logs(const char *state, int64_t before, int64_t *count, error *err);

/* The same in the usual folder of every server. */
bool state_prune_usual_logs(int64_t before, int64_t *count, error *err);

#endif
