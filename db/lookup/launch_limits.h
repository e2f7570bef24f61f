/* Whether a GPU can start a launch, as far as its geometry shows. Like rule.h, it is copied into exported headers. */
#ifndef TUNER_LAUNCH_LIMITS_1
#define TUNER_LAUNCH_LIMITS_1

#include <stdint.h>

/* A value that could not be evaluated is negative. */
typedef struct {
    int64_t grid[3];
    int64_t block[3];
    int64_t cluster[3];
    int64_t shared_bytes;
    int64_t cooperative;
    int64_t persistent; /* Its grid is cut down to what is resident at once. */
    int64_t has_tensor_map;
} tuner_launch_geometry;

/* Clusters of more than 8 blocks need the large GPCs of a whole data-centre card, which a slice of one lacks. */
static inline int64_t tuner_max_cluster(int compute_capability, int sm_count) {
    int64_t most = compute_capability < 90 ? 1 : compute_capability < 110 && sm_count > 64 ? 16 : 8;
    return most < sm_count ? most : sm_count;
}

/* No GPU keeps more than 32 blocks or 2,048 threads on an SM, and each block reserves 1 KiB beside what it asks for. */
static inline int64_t tuner_max_resident(const tuner_launch_geometry *launch, int sm_count, int shared_memory_limit) {
    int64_t by_threads = 2048 / (launch->block[0] * launch->block[1] * launch->block[2]);
    int64_t by_memory = launch->shared_bytes > 0 ? (shared_memory_limit + INT64_C(1024)) / launch->shared_bytes : 32;
    int64_t per_sm = by_threads < by_memory ? by_threads : by_memory;
    return sm_count * (per_sm < 32 ? per_sm : 32);
}

static inline int tuner_launch_fits(const tuner_launch_geometry *launch, int compute_capability, int sm_count,
                                    int shared_memory_limit) {
    const int64_t *grid = launch->grid;
    const int64_t *block = launch->block;
    const int64_t *cluster = launch->cluster;
    if (grid[0] < 0 || grid[1] < 0 || grid[2] < 0) {
        return 0;
    }
    if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) {
        return 1; /* It is left out. */
    }

    for (int i = 0; i < 3; i++) {
        int64_t max_grid = i > 0 ? 65535 : launch->persistent > 0 ? INT64_MAX : INT32_MAX;
        if (grid[i] > max_grid || block[i] < 1 || block[i] > (i < 2 ? 1024 : 64) || cluster[i] < 1 || cluster[i] > 16 ||
            grid[i] % cluster[i] != 0) {
            return 0;
        }
    }
    if (block[0] * block[1] * block[2] > 1024 ||
        cluster[0] * cluster[1] * cluster[2] > tuner_max_cluster(compute_capability, sm_count) ||
        launch->shared_bytes < 0 || launch->shared_bytes > shared_memory_limit ||
        (launch->has_tensor_map && compute_capability < 90) || launch->cooperative < 0 || launch->persistent < 0) {
        return 0;
    }
    return !launch->cooperative || launch->persistent ||
           grid[0] * grid[1] * grid[2] <= tuner_max_resident(launch, sm_count, shared_memory_limit);
}

#endif
