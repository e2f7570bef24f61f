/* A model of GPU, as far as choosing a variant goes. Its name and SM count identify it. */
#ifndef KERNELS_MODEL_GPU_H
#define KERNELS_MODEL_GPU_H

#include "base/error.h"

typedef struct {
    char name[128];         /* As the driver gives it. */
    int compute_capability; /* 90 for 9.0. */
    int sm_count;
    int shared_memory_limit; /* Bytes per block. */
} gpu_model;

bool gpu_is_same_model(const gpu_model *a, const gpu_model *b);

/* Reads "9.0", "90", "sm_90" or "sm_90a". */
bool gpu_parse_capability(const char *typed, int *compute_capability, error *err);

/* A nameless stand-in for a card that is not at hand. Capability 0 gives the least that any supported GPU offers. */
gpu_model gpu_typical(int compute_capability);

#endif
