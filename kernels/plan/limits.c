#include "kernels/plan/limits.h"

#include <inttypes.h>

enum {
    LIMIT_BLOCK_THREADS = 1024,
    LIMIT_CLUSTER_BLOCKS = 16,
    LIMIT_TENSOR_BOX = 256
};

static bool at_most(const char *what, int64_t amount, int64_t limit, error *err) {
    return amount <= limit ||
           error_set(err, ERROR_LIMIT, "%s is %" PRId64 ", and the GPU allows %" PRId64, what, amount, limit);
}

static bool check_tensor(const plan_tensor *tensor, const gpu_model *gpu, error *err) {
    if (gpu->compute_capability < CAPABILITY_HOPPER) {
        return error_set(err, ERROR_LIMIT, "tensor maps need compute capability 9.0");
    }
    for (size_t i = 0; i < tensor->rank; i++) {
        TRY(at_most("a tensor's extent", tensor->extents[i], (int64_t)1 << 32, err));
        TRY(at_most("a tensor's stride", tensor->strides[i], (int64_t)1 << 40, err));
        TRY(at_most("a tensor's box", tensor->box[i], LIMIT_TENSOR_BOX, err));
    }
    return true;
}

static bool check_arguments(const plan_argument *arguments, size_t count, const gpu_model *gpu, error *err) {
    for (size_t i = 0; i < count; i++) {
        TRY(!arguments[i].tensor || check_tensor(arguments[i].tensor, gpu, err));
        TRY(check_arguments(arguments[i].members, arguments[i].member_count, gpu, err));
    }
    return true;
}

static bool check_launch(const plan_launch *launch, const gpu_model *gpu, error *err) {
    const int64_t max_grid[] = {launch->options[LAUNCH_PERSISTENT] ? INT64_MAX : INT32_MAX, UINT16_MAX, UINT16_MAX};
    const int64_t max_block[] = {LIMIT_BLOCK_THREADS, LIMIT_BLOCK_THREADS, 64};
    int64_t max_cluster = gpu->compute_capability >= CAPABILITY_HOPPER ? LIMIT_CLUSTER_BLOCKS : 1;

    for (int i = 0; i < 3; i++) {
        TRY(at_most("an extent of the grid", launch->grid[i], max_grid[i], err));
        TRY(at_most("an extent of the block", launch->block[i], max_block[i], err));
        TRY(at_most("an extent of the cluster", launch->cluster[i], max_cluster, err));
        if (launch->grid[i] % launch->cluster[i] != 0) {
            return error_set(err, ERROR_LIMIT, "the grid is not a whole number of clusters");
        }
    }
    TRY(at_most("the number of threads in a block", extents_volume(launch->block), LIMIT_BLOCK_THREADS, err));
    TRY(at_most("the number of blocks in a cluster", extents_volume(launch->cluster), max_cluster, err));
    return at_most("shared memory, in bytes,", launch->options[LAUNCH_SHARED], gpu->shared_memory_limit, err);
}

bool plan_check_limits(const plan *plan, const gpu_model *gpu, error *err) {
    for (size_t i = 0; i < plan->steps.count; i++) {
        const plan_step *step = &plan->steps.items[i];
        if ((step->kind == STEP_LAUNCH && !check_launch(&step->launch, gpu, err)) ||
            !check_arguments(step->launch.arguments, step->launch.argument_count, gpu, err)) {
            return error_prefix(err, "%s", plan->kernels.items[step->launch.kernel].name);
        }
    }
    return true;
}
