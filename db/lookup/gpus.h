/* The stored GPU models, and which of them a person means. */
#ifndef DB_LOOKUP_GPUS_H
#define DB_LOOKUP_GPUS_H

#include "base/array.h"
#include "db/store/store.h"
#include "kernels/model/gpu.h"

/* The database's models by name and SM count, then any that only the shipped results have. Release with free(items). */
typedef struct {
    gpu_model *items;
    size_t count;
    size_t capacity;
    bool has_shipped; /* They have been added, though gpus_keep may have taken them out again. */
    size_t shipped_count;
} gpu_list;

bool gpus_load(store *store, gpu_list *result, error *err);

/* Does nothing the second time. */
bool gpus_add_shipped(gpu_list *gpus, error *err);

/* The database's models alone. It borrows the list's items. */
gpu_list gpus_own(const gpu_list *gpus);

/*
 * A whole name, or whole words of just one model's name, in any letter case. A name that starts with a brand is never
 * abbreviated. `sm_count` may be 0. *found is NULL when no model fits; two that fit are an error which lists them.
 * The database's models are asked first, so a shipped one never makes a name ambiguous.
 */
bool gpus_find(const gpu_list *gpus, const char *typed, int sm_count, const gpu_model **found, error *err);

/* The same, but that none fits is ERROR_NOT_FOUND. */
bool gpus_require(const gpu_list *gpus, const char *typed, int sm_count, const gpu_model **found, error *err);

/* Keeps the models that these names mean; all of them when there are no names. One that means none is an error. */
bool gpus_keep(gpu_list *gpus, const char *const *names, size_t name_count, error *err);

/* The position of the model with this name and SM count, or -1. */
int gpus_position(const gpu_list *gpus, const char *name, int sm_count);

/* Appends `"NVIDIA H200" (132 SMs), ...`, or "none". */
void gpus_describe(const gpu_list *gpus, text *out);

#endif
