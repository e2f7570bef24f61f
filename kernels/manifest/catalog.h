/* Finds families by name: in the folders of TUNER_PATH (separated by colons), then among the built-in ones. */
#ifndef KERNELS_MANIFEST_CATALOG_H
#define KERNELS_MANIFEST_CATALOG_H

#include "kernels/manifest/manifest.h"

typedef struct {
    arena arena;
    const char **names; /* Sorted. */
    size_t count;
} catalog;

bool catalog_list(catalog *result, error *err);
void catalog_free(catalog *catalog);

/* Whether one of this name is built in, even if TUNER_PATH hides it. */
bool catalog_is_built_in(const char *name);

/* By name alone, never by path: for names that others supply. An unknown one is ERROR_NOT_FOUND. */
family *catalog_load(const char *name, error *err);

/* What a user types for FAMILY: a name, a family's folder, its manifest, or a T1 file. */
family *catalog_open(const char *name_or_path, error *err);

/* The same, by way of manifest_examine. */
family *catalog_examine(const char *name_or_path, mistake_list *earlier, error *err);

#endif
