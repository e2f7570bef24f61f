/*
 * The kernels that go into an export, since nvcc must be told of each.
 *
 * They are those of the answers at the shapes that are asked for; with none, of every winner at its own shape. A plan
 * of one kernel is cheap to compile, so it then also comes for the shapes around, and with the default configuration.
 */
#ifndef API_EXPORT_CUDA_INSTANCES_H
#define API_EXPORT_CUDA_INSTANCES_H

#include "db/lookup/family_index.h"

typedef ARRAY(const char *) name_list;

/* One source, with one set of the compiler's options. */
typedef struct {
    const source *source;
    const char **options;
    size_t option_count;
    size_t macro_count; /* The last of the options. */
    name_list kernels;
    name_list launchers;
    name_list variables; /* The `__constant__` ones that plans set. */
} unit;

typedef struct {
    arena arena;
    ARRAY(unit) units;
    ARRAY(int) capabilities; /* Of the GPUs that they are for. */
} instances;

/* Free the result even on failure. */
bool instances_collect(const ranking *ranking, const shape *asked, size_t asked_count, instances *result, error *err);
void instances_free(instances *instances);

#endif
