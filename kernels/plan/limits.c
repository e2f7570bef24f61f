#include "kernels/plan/limits.h"

#include <inttypes.h>

enum {
    MAX_THREADS = 1024,
    MAX_CLUSTER = 16,
    MAX_BOX = 256,
    FIRST_WITH_CLUSTERS = 90
};

static bool at_most(const char *what, int64_t amount, int64_t limit, error *err) {
    return amount <= limit ||
           error_set(err, ERROR_LIMIT, "%s is %" PRId64 ", and the GPU allows %" PRId64, what, amount, limit);
}

static bool check_tensor(const plan_tensor *tensor, const gpu_model *gpu, error *err) {
    bool ok = gpu->compute_capability >= FIRST_WITH_CLUSTERS ||
              error_set(err, ERROR_LIMIT, "tensor maps need compute capability 9.0");
    for (size_t i = 0; ok && i < tensor->rank; i++) {
        ok = at_most("a tensor's extent", tensor->extents[i], (int64_t)1 << 32, err) &&
             at_most("a tensor's stride", tensor->strides[i], (int64_t)1 << 40, err) &&
             at_most("a tensor's box", tensor->box[i], MAX_BOX, err);
    }
    return ok;
}

static bool check_launch(const plan_launch *launch, const gpu_model *gpu, error *err) {
    static const int64_t max_grid[] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
    static const int64_t max_block[] = {MAX_THREADS, MAX_THREADS, 64};
    int64_t max_cluster = gpu->compute_capability >= FIRST_WITH_CLUSTERS ? MAX_CLUSTER : 1;

    bool ok = true;
    for (int i = 0; ok && i < 3; i++) {
        ok = ((i == 0 && launch->persistent) || at_most("an extent of the grid", launch->grid[i], max_grid[i], err)) &&
             at_most("an extent of the block", launch->block[i], max_block[i], err) &&
             at_most("an extent of the cluster", launch->cluster[i], max_cluster, err) &&
             (launch->grid[i] % launch->cluster[i] == 0 ||
              error_set(err, ERROR_LIMIT, "the grid is not a whole number of clusters"));
    }
    for (size_t i = 0; ok && i < launch->argument_count; i++) {
        ok = !launch->arguments[i].tensor || check_tensor(launch->arguments[i].tensor, gpu, err);
    }
    return ok && at_most("the number of threads in a block", extents_volume(launch->block), MAX_THREADS, err) &&
           at_most("the number of blocks in a cluster", extents_volume(launch->cluster), max_cluster, err) &&
           at_most("shared memory, in bytes,", launch->shared_bytes, gpu->shared_memory_limit, err);
}

bool plan_check_limits(const plan *plan, const gpu_model *gpu, error *err) {
    for (size_t i = 0; i < plan->steps.count; i++) {
        const plan_step *step = &plan->steps.items[i];
        if (step->kind == STEP_LAUNCH && !check_launch(&step->launch, gpu, err)) {
            return error_prefix(err, "%s", plan->kernels.items[step->launch.kernel].name);
        }
    }
    return true;
}
