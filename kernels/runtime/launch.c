#include "kernels/runtime/launch.h"

#include <inttypes.h>
#include <string.h>

enum {
    LAUNCH_PORTABLE_CLUSTER_BLOCKS = 8
};

static CUlaunchAttributeValue *add_attribute(loaded_launch *loaded, CUlaunchAttributeID id) {
    CUlaunchAttribute *added = &loaded->attributes[loaded->config.numAttrs++];
    added->id = id;
    return &added->value;
}

/* With one cluster for the grid's width, which is all that asking about occupancy needs. */
static void configure_blocks(const plan_launch *launch, loaded_launch *loaded) {
    loaded->config = (CUlaunchConfig){
        .gridDimX = (unsigned)launch->cluster[0],
        .gridDimY = (unsigned)launch->grid[1],
        .gridDimZ = (unsigned)launch->grid[2],
        .blockDimX = (unsigned)launch->block[0],
        .blockDimY = (unsigned)launch->block[1],
        .blockDimZ = (unsigned)launch->block[2],
        .sharedMemBytes = (unsigned)launch->options[LAUNCH_SHARED],
        .attrs = loaded->attributes,
    };
    if (extents_volume(launch->cluster) > 1) {
        CUlaunchAttributeValue *cluster = add_attribute(loaded, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
        cluster->clusterDim.x = (unsigned)launch->cluster[0];
        cluster->clusterDim.y = (unsigned)launch->cluster[1];
        cluster->clusterDim.z = (unsigned)launch->cluster[2];
    }
    if (launch->options[LAUNCH_COOPERATIVE]) {
        add_attribute(loaded, CU_LAUNCH_ATTRIBUTE_COOPERATIVE)->cooperative = 1;
    }
}

static bool check_threads(const cuda_driver *cuda, const plan_launch *launch, CUfunction function, error *err) {
    int allowed = 0;
    int registers = 0;
    TRY(CUDA(cuda, err, cuFuncGetAttribute, &allowed, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    TRY(CUDA(cuda, err, cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
    return extents_volume(launch->block) <= allowed ||
           error_set(err, ERROR_LIMIT, "a block has %" PRId64 " threads, and this kernel, with %d registers, allows %d",
                     extents_volume(launch->block), registers, allowed);
}

/* Beyond 48 KiB of shared memory, static and dynamic together, and beyond 8 blocks a cluster, a kernel must opt in. */
static bool opt_in(const cuda_driver *cuda, const gpu_model *gpu, const plan_launch *launch, CUfunction function,
                   error *err) {
    const CUfunction_attribute dynamic_limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    int dynamic_bytes = (int)launch->options[LAUNCH_SHARED];
    int static_bytes = 0;
    int allowed_bytes = 0;
    TRY(CUDA(cuda, err, cuFuncGetAttribute, &static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
    TRY(CUDA(cuda, err, cuFuncGetAttribute, &allowed_bytes, dynamic_limit, function));
    if (static_bytes + dynamic_bytes > gpu->shared_memory_limit) {
        return error_set(err, ERROR_LIMIT,
                         "it needs %d static and %d dynamic bytes of shared memory, and the GPU allows %d",
                         static_bytes, dynamic_bytes, gpu->shared_memory_limit);
    }

    TRY(dynamic_bytes <= allowed_bytes || CUDA(cuda, err, cuFuncSetAttribute, function, dynamic_limit, dynamic_bytes));
    return extents_volume(launch->cluster) <= LAUNCH_PORTABLE_CLUSTER_BLOCKS ||
           CUDA(cuda, err, cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

/* A persistent grid shrinks to the blocks that are resident at once, and a cooperative one must not exceed them. */
static bool fit_grid(const cuda_driver *cuda, const gpu_model *gpu, const plan_launch *launch, loaded_launch *loaded,
                     error *err) {
    int64_t cluster_blocks = extents_volume(launch->cluster);
    int count = 0;
    if (cluster_blocks > 1) {
        TRY(CUDA(cuda, err, cuOccupancyMaxActiveClusters, &count, loaded->function, &loaded->config));
    } else {
        TRY(CUDA(cuda, err, cuOccupancyMaxActiveBlocksPerMultiprocessor, &count, loaded->function,
                 (int)extents_volume(launch->block), loaded->config.sharedMemBytes));
    }
    int64_t resident = count * (cluster_blocks > 1 ? cluster_blocks : gpu->sm_count);

    int64_t widest = resident / (launch->grid[1] * launch->grid[2]) / launch->cluster[0] * launch->cluster[0];
    int64_t width = launch->options[LAUNCH_PERSISTENT] && launch->grid[0] > widest ? widest : launch->grid[0];
    if (resident == 0 || width == 0 || (launch->options[LAUNCH_COOPERATIVE] && width > widest)) {
        return error_set(err, ERROR_LIMIT, "only %" PRId64 " of its blocks fit on the GPU at once", resident);
    }
    loaded->config.gridDimX = (unsigned)width;
    return true;
}

bool launch_load(const cuda_driver *cuda, const gpu_model *gpu, const plan_launch *launch, CUfunction function,
                 bool follows_kernel, loaded_launch *result, error *err) {
    memset(result, 0, sizeof *result);
    result->function = function;
    configure_blocks(launch, result);
    TRY(check_threads(cuda, launch, function, err));
    TRY(opt_in(cuda, gpu, launch, function, err));
    TRY(fit_grid(cuda, gpu, launch, result, err));

    if (launch->options[LAUNCH_URGENT]) {
        int lowest = 0;
        int *highest = &add_attribute(result, CU_LAUNCH_ATTRIBUTE_PRIORITY)->priority;
        TRY(CUDA(cuda, err, cuCtxGetStreamPriorityRange, &lowest, highest));
    }

    result->starts_early =
        launch->options[LAUNCH_EARLY] && follows_kernel && gpu->compute_capability >= CAPABILITY_HOPPER;
    if (result->starts_early) {
        add_attribute(result, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            ->programmaticStreamSerializationAllowed = 1;
    }
    return true;
}

#define TENSOR_MAP_TYPE(id, tensor_map_type, ...) CU_TENSOR_MAP_DATA_TYPE_##tensor_map_type,

static bool encode_tensor(const cuda_driver *cuda, const plan_tensor *tensor, element_type type, CUdeviceptr base,
                          CUtensorMap *result, error *err) {
    static const CUtensorMapDataType types[] = {ELEMENT_TYPES(TENSOR_MAP_TYPE)};
    CUtensorMapSwizzle swizzle = tensor->swizzle_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                                 : tensor->swizzle_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                 : tensor->swizzle_bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                                               : CU_TENSOR_MAP_SWIZZLE_NONE;

    cuuint64_t extents[TENSOR_MAX_RANK];
    cuuint64_t stride_bytes[TENSOR_MAX_RANK];
    cuuint32_t box[TENSOR_MAX_RANK];
    cuuint32_t steps[TENSOR_MAX_RANK];
    for (size_t i = 0; i < tensor->rank; i++) {
        extents[i] = (cuuint64_t)tensor->extents[i];
        stride_bytes[i] = (cuuint64_t)tensor->strides[i] * element_size(type);
        box[i] = (cuuint32_t)tensor->box[i];
        steps[i] = 1;
    }
    return CUDA(cuda, err, cuTensorMapEncodeTiled, result, types[type], (cuuint32_t)tensor->rank, (void *)base, extents,
                stride_bytes, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static bool encode_argument(const cuda_driver *cuda, const plan *plan, const plan_argument *argument,
                            const CUdeviceptr *buffers, unsigned char *place, error *err) {
    if (argument->kind == ARGUMENT_TENSOR_MAP) {
        return encode_tensor(cuda, argument->tensor, plan->buffers[argument->pointer.buffer].type,
                             pointer_address(argument->pointer, buffers), (CUtensorMap *)(void *)place, err);
    }
    if (argument->kind != ARGUMENT_STRUCT) {
        uint64_t bits =
            argument->kind == ARGUMENT_POINTER ? pointer_address(argument->pointer, buffers) : argument->bits;
        memcpy(place, &bits, argument->bytes);
        return true;
    }

    memset(place, 0, argument->bytes);
    for (size_t i = 0; i < argument->member_count; i++) {
        const plan_argument *member = &argument->members[i];
        TRY(encode_argument(cuda, plan, member, buffers, place + member->offset, err));
    }
    return true;
}

bool launch_encode_arguments(const cuda_driver *cuda, const plan *plan, const plan_launch *launch,
                             const CUdeviceptr *buffers, argument_list *result, error *err) {
    for (size_t i = 0; i < launch->argument_count; i++) {
        unsigned char *place = result->values.bytes + launch->arguments[i].offset;
        result->addresses[i] = place;
        if (!encode_argument(cuda, plan, &launch->arguments[i], buffers, place, err)) {
            return error_prefix(err, "argument %zu", i + 1);
        }
    }
    return true;
}
