/* Replacements in a file, as its new text or as a unified diff. */
#ifndef KERNELS_SOURCE_PATCH_H
#define KERNELS_SOURCE_PATCH_H

#include "base/text.h"

typedef struct {
    size_t offset;
    size_t length;
    const char *replacement; /* It has no line break. */
} edit;

/* The edits are in the order of their offsets, and do not overlap. */
typedef struct {
    const char *content;
    const edit *edits;
    size_t count;
} patch;

void patch_append_result(const patch *patch, text *out);

/* As `git apply` and `patch -p1` take it. */
void patch_append_diff(const patch *patch, const char *path, text *out);

#endif
