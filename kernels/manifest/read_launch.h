/* The parts of a step that name buffers and kernels. */
#ifndef KERNELS_MANIFEST_READ_LAUNCH_H
#define KERNELS_MANIFEST_READ_LAUNCH_H

#include "kernels/manifest/reader.h"

/* What a step inherits from those around it. */
typedef struct {
    const scope *names;
    const char *source_path;
    macro_list macros;
    bool for_verification;
    int depth;
} step_context;

bool read_launch(reader *reader, const json_t *node, const step_context *context, step_launch *launch);
bool read_call(reader *reader, const json_t *node, const step_context *context, step_launch *launch);

/* A `pointers` step is a launch of a kernel of tuner's. */
bool read_pointer_table(reader *reader, const json_t *node, const step_context *context, step_launch *launch);

bool read_arguments(const reader *reader, const json_t *node, const step_context *context, step_launch *launch);

/* `node` is a buffer's name, or {"buffer": ..., "offset": ...}. */
bool read_pointer(const reader *reader, const json_t *node, const step_context *context, step_pointer *pointer);

/* Adds a macro whose value is a word to a copy of the list. Both strings are borrowed. */
bool add_named_macro(const reader *reader, const char *name, const char *meaning, macro_list *list);

typedef struct {
    bool is_defined;
    bool is_used;
} macro_effect;

/* What a macro of this name does to a source. Fails when that has several constants which it could mean. */
bool bind_macro(reader *reader, const source *source, const char *name, macro_effect *result);
bool check_step_macros(reader *reader, const json_t *node, const step_launch *launch);

#endif
