#include "kernels/runtime/function.h"

#include <inttypes.h>
#include <sys/param.h>

#include "kernels/compile/cubin.h"
#include "kernels/runtime/arguments.h"

enum {
    PORTABLE_CLUSTER_SIZE = 8
};

static bool get_attribute(const device *device, const function *function, CUfunction_attribute attribute, int *value,
                          error *err) {
    return CUDA(&device->cuda, err, cuFuncGetAttribute, value, attribute, function->handle);
}

bool function_load(const device *device, const compiler *compiler, const plan_kernel *kernel, function *result,
                   error *err) {
    *result = (function){0};
    binary compiled;
    if (!compiler_get(compiler, kernel, device->environment.gpu.compute_capability, &compiled, err)) {
        return false;
    }

    bool ok = (compiled.cubin_size > 0 || error_set(err, ERROR_INVALID, "it does not compile:\n%s", compiled.log)) &&
              CUDA(&device->cuda, err, cuModuleLoadData, &result->module, compiled.cubin) &&
              CUDA(&device->cuda, err, cuModuleGetFunction, &result->handle, result->module, compiled.symbol) &&
              get_attribute(device, result, CU_FUNC_ATTRIBUTE_NUM_REGS, &result->registers, err) &&
              get_attribute(device, result, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &result->local_bytes, err) &&
              get_attribute(device, result, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &result->static_shared_bytes, err) &&
              get_attribute(device, result, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &result->max_threads, err);
    result->parameter_count = ok ? (size_t)cubin_resources(&compiled).parameter_count : 0;
    binary_free(&compiled);
    return ok;
}

void function_unload(const device *device, function *function) {
    if (function->module) {
        device->cuda.cuModuleUnload(function->module);
        function->module = NULL;
    }
}

CUlaunchConfig launch_configure(const plan_launch *launch, const launch_site *site, CUlaunchAttribute *attributes) {
    CUlaunchConfig config = {
        .gridDimX = site->grid_width,
        .gridDimY = (unsigned)launch->grid[1],
        .gridDimZ = (unsigned)launch->grid[2],
        .blockDimX = (unsigned)launch->block[0],
        .blockDimY = (unsigned)launch->block[1],
        .blockDimZ = (unsigned)launch->block[2],
        .sharedMemBytes = (unsigned)launch->shared_bytes,
        .hStream = site->stream,
        .attrs = attributes,
    };

    if (extents_volume(launch->cluster) > 1) {
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {(unsigned)launch->cluster[0], (unsigned)launch->cluster[1],
                                                     (unsigned)launch->cluster[2]}};
    }
    if (launch->cooperative) {
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    }
    if (launch->early && site->may_start_early) {
        attributes[config.numAttrs++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                                            .value.programmaticStreamSerializationAllowed = 1};
    }
    if (site->priority != 0) {
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .value.priority = site->priority};
    }
    return config;
}

/* Beyond 48 KiB of shared memory, static and dynamic together, and beyond 8 blocks a cluster, a kernel must opt in. */
static bool opt_in(const device *device, const function *function, const plan_launch *launch, error *err) {
    int limit = device->environment.gpu.shared_memory_limit;
    if (function->static_shared_bytes + launch->shared_bytes > limit) {
        return error_set(err, ERROR_LIMIT,
                         "it needs %d static and %" PRId64 " dynamic bytes of shared memory, and the GPU allows %d",
                         function->static_shared_bytes, launch->shared_bytes, limit);
    }

    const CUfunction_attribute dynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    int allowed = 0;
    return get_attribute(device, function, dynamic, &allowed, err) &&
           (launch->shared_bytes <= allowed ||
            CUDA(&device->cuda, err, cuFuncSetAttribute, function->handle, dynamic, (int)launch->shared_bytes)) &&
           (extents_volume(launch->cluster) <= PORTABLE_CLUSTER_SIZE ||
            CUDA(&device->cuda, err, cuFuncSetAttribute, function->handle,
                 CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
}

static bool count_resident_blocks(const device *device, const function *function, const plan_launch *launch,
                                  int64_t *blocks, error *err) {
    int count = 0;
    if (extents_volume(launch->cluster) == 1) {
        bool ok = CUDA(&device->cuda, err, cuOccupancyMaxActiveBlocksPerMultiprocessor, &count, function->handle,
                       (int)extents_volume(launch->block), (size_t)launch->shared_bytes);
        *blocks = (int64_t)count * device->environment.gpu.sm_count;
        return ok;
    }

    CUlaunchAttribute attributes[LAUNCH_MAX_ATTRIBUTES];
    CUlaunchConfig config =
        launch_configure(launch, &(launch_site){.grid_width = (unsigned)launch->cluster[0]}, attributes);
    bool ok = CUDA(&device->cuda, err, cuOccupancyMaxActiveClusters, &count, function->handle, &config);
    *blocks = count * extents_volume(launch->cluster);
    return ok;
}

bool function_admit(const device *device, const function *function, const plan_launch *launch, unsigned *grid_width,
                    error *err) {
    if (extents_volume(launch->block) > function->max_threads) {
        return error_set(err, ERROR_LIMIT,
                         "a block has %" PRId64 " threads, and this kernel, with %d registers, allows %d",
                         extents_volume(launch->block), function->registers, function->max_threads);
    }
    int64_t resident = 0;
    if (!arguments_match(device, function->handle, function->parameter_count, launch, err) ||
        !opt_in(device, function, launch, err) || !count_resident_blocks(device, function, launch, &resident, err)) {
        return false;
    }

    int64_t rows = launch->grid[1] * launch->grid[2];
    int64_t widest = resident / rows / launch->cluster[0] * launch->cluster[0];
    int64_t width = launch->persistent ? MIN(launch->grid[0], widest) : launch->grid[0];
    if (resident == 0 || width == 0 || (launch->cooperative && width > widest)) {
        return error_set(err, ERROR_LIMIT, "only %" PRId64 " of its blocks fit on the GPU at once", resident);
    }
    *grid_width = (unsigned)width;
    return true;
}

bool function_launch(const device *device, const function *function, const plan *plan, const plan_launch *launch,
                     const launch_site *site, const CUdeviceptr *buffers, error *err) {
    argument_list arguments;
    CUlaunchAttribute attributes[LAUNCH_MAX_ATTRIBUTES];
    CUlaunchConfig config = launch_configure(launch, site, attributes);
    return arguments_encode(device, plan, launch, buffers, &arguments, err) &&
           CUDA(&device->cuda, err, cuLaunchKernelEx, &config, function->handle, arguments.addresses, NULL);
}
