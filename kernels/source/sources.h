/*
 * Reads a family's CUDA files, and all that they include, once. What is hashed is then exactly what is compiled,
 * whatever happens to the files during a run.
 */
#ifndef KERNELS_SOURCE_SOURCES_H
#define KERNELS_SOURCE_SOURCES_H

#include "base/embedded.h"
#include "kernels/model/family.h"

typedef struct {
    family *family;
    const char *folder;           /* Of the manifest: empty, or with a slash at the end. */
    const embedded_file *files;   /* Stands in for the disk, unless NULL. */
    const json_t *digests;        /* Of a revision, which has no files; else NULL. */
    const char **include_folders; /* Relative to `folder`. */
    size_t include_folder_count;
    compiler_kind compiler; /* What the manifest asks for. */
    const json_t *manifest; /* Which says what device code is needed; or NULL, for whole files. */
} source_finder;

/* The family's source of this path, which is added to it on first use. */
const source *sources_find(const source_finder *finder, const char *path, error *err);

/* The same, of a file of source/code.h. */
const source *sources_find_added(const source_finder *finder, const char *path, error *err);

/* The digest that a revision gives for a path. */
bool sources_recall(const source_finder *finder, const char *path, digest *result, error *err);

#endif
