/* A temporary folder in which to run other programs. However this process ends, they end too, and the folder goes. */
#ifndef KERNELS_COMPILE_WORKSPACE_H
#define KERNELS_COMPILE_WORKSPACE_H

#include <limits.h>
#include <sys/types.h>

#include "base/text.h"

typedef struct {
    char folder[PATH_MAX];
    pid_t cleaner; /* Leads the programs' process group, and waits for `lifeline` to close. */
    int lifeline;
} workspace;

bool workspace_open(workspace *result, error *err);
void workspace_close(workspace *workspace);

/* `name` is that of a file in the folder. Reading appends. */
bool workspace_write(const workspace *workspace, const char *name, const void *bytes, size_t size, error *err);
bool workspace_read(const workspace *workspace, const char *name, text *content, error *err);

typedef enum {
    PROGRAM_SUCCEEDED,
    PROGRAM_FAILED,
    PROGRAM_WAS_KILLED
} program_ending;

/* Runs a program in the folder, and appends all that it prints. `words` start with its path, and end with NULL. */
bool workspace_run(const workspace *workspace, const char *const *words, text *output, program_ending *ending,
                   error *err);

#endif
