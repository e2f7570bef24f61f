/* Finds families by name: in the folders of TUNER_PATH (separated by colons), then among the built-in ones. */
#ifndef KERNELS_MANIFEST_CATALOG_H
#define KERNELS_MANIFEST_CATALOG_H

#include "kernels/model/family.h"

typedef struct {
    arena arena;
    const char **names; /* Sorted. */
    size_t count;
} catalog;

bool catalog_list(catalog *result, error *err);
void catalog_free(catalog *catalog);

/* By name alone, never by path: for names that others supply. An unknown one is ERROR_NOT_FOUND. */
family *catalog_load(const char *name, error *err);

/* What a user types for FAMILY: a name, a family's folder, or its manifest. */
family *catalog_open(const char *name_or_path, error *err);

#endif
