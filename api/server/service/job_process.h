/* One job, running as `tuner tune` in a child process. Its output goes to temporary files, so it never blocks. */
#ifndef API_SERVER_SERVICE_JOB_PROCESS_H
#define API_SERVER_SERVICE_JOB_PROCESS_H

#include <jansson.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/text.h"

enum {
    JOB_LOG_BYTES = 16384
};

typedef struct {
    pid_t pid;  /* 0 once it has ended. */
    int status; /* As waitpid gives it. */
    FILE *out;
    FILE *log;
    double interrupted_at_s; /* 0 until it is told to stop. */
} job_process;

/* `request` is a job's, as the API checked it. The child dies with the calling thread. */
bool job_process_start(const json_t *request, const char *database_path, int device, job_process *result, error *err);

/* Never waits. */
bool job_process_has_ended(job_process *process);

/* First as Ctrl-C does, which keeps what was measured; when called again after ten seconds, by force. */
void job_process_interrupt(job_process *process);

/* Replaces `log` with the last JOB_LOG_BYTES of standard error, and returns its last line. */
const char *job_process_read_log(const job_process *process, text *log);

/* What it printed for --json, or NULL. */
json_t *job_process_result(const job_process *process);

void job_process_free(job_process *process);

#endif
