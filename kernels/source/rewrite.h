/* What to change in a family's files, as they are on disk, so that they hold one variant's constants for good. */
#ifndef KERNELS_SOURCE_REWRITE_H
#define KERNELS_SOURCE_REWRITE_H

#include "kernels/plan/plan.h"
#include "kernels/source/patch.h"

typedef struct {
    const char *path; /* Absolute. */
    const char *content;
    ARRAY(edit) edits; /* As a patch wants them. A constant that has its value already has one too. */
} rewritten_file;

typedef struct {
    arena memory;
    ARRAY(rewritten_file) files;
    ARRAY(const char *) undefined; /* "-DNAME=VALUE", for what the sources use but leave to the command line. */
} source_rewrite;

/* Fails when two steps give one constant different values. Free the result even on failure. */
bool source_rewrite_find(const plan *plan, source_rewrite *result, error *err);
void source_rewrite_free(source_rewrite *rewrite);

#endif
