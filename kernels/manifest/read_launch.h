/* The parts of a step that name buffers and kernels. */
#ifndef KERNELS_MANIFEST_READ_LAUNCH_H
#define KERNELS_MANIFEST_READ_LAUNCH_H

#include "kernels/manifest/reader.h"

/* What a step inherits from those around it. */
typedef struct {
    const scope *names;
    const char *source_path;
    bool for_verification;
    int depth;
} step_context;

bool read_launch(reader *reader, const json_t *node, const step_context *context, step_launch *launch);

/* `node` is a buffer's name, or {"buffer": ..., "offset": ...}. */
bool read_pointer(const reader *reader, const json_t *node, const step_context *context, step_pointer *pointer);

#endif
