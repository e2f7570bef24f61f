#include "api/c/request.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "kernels/model/assignments.h"
#include "kernels/model/shape.h"
#include "kernels/runtime/device.h"

static bool read_device(const char *typed, int *device, error *err) {
    size_t digits = strspn(typed, "0123456789");
    if (digits == 0 || digits > 4 || typed[digits] != '\0') {
        return error_set(err, ERROR_INVALID, "device is the number of a GPU, from 0, not \"%s\"", typed);
    }
    *device = (int)strtol(typed, NULL, 10);
    return true;
}

static bool read_option(void *context, const char *name, const char *typed, error *err) {
    request *request = context;
    if (string_equal(name, "device")) {
        return read_device(typed, &request->device, err);
    }
    if (rank_binding_has_option(name)) {
        return rank_binding_set_option(&request->binding, name, typed, err);
    }
    if (!query_has_field(name) || string_equal(name, "revision")) {
        return error_set(err, ERROR_INVALID,
                         "there is no option \"%s\"; there are device, rank, counts, l2, alignment, interconnect, gpu, "
                         "whole_name, cc, sm_count "
                         "and shared_memory_limit",
                         name);
    }
    TRY(query_set_field(&request->query, name, typed, err));
    if (request->query.gpu.name == typed) {
        string_copy(request->gpu_name, sizeof request->gpu_name, typed);
        request->query.gpu.name = request->gpu_name;
    }
    return true;
}

bool request_read_options(cached_family *family, const char *options, request *result, error *err) {
    *result = (request){.family = family, .device = CURRENT_DEVICE};
    TRY(assignments_parse(options, read_option, result, err));
    return result->device == CURRENT_DEVICE || !request_describes_gpu(result) ||
           error_set(err, ERROR_INVALID, "either give a device or describe a GPU, not both");
}

bool request_read(cached_family *family, const char *shape, const char *options, request *result, error *err) {
    return request_read_options(family, options, result, err) &&
           shape_parse(family->family, shape, &result->query.shape, err);
}

bool request_describes_gpu(const request *request) {
    const tuner_gpu *gpu = &request->query.gpu;
    return gpu->name || gpu->compute_capability || gpu->sm_count || gpu->shared_memory_limit;
}

void request_set_gpu(request *request, const gpu_model *gpu) {
    string_copy(request->gpu_name, sizeof request->gpu_name, gpu->name);
    request->query.gpu =
        (tuner_gpu){request->gpu_name, gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit};
    request->query.whole_name = true;
}

bool request_detect_gpu(request *request, error *err) {
    cuda_driver cuda;
    if (request_describes_gpu(request)) {
        return true;
    }
    if (!cuda_open(&cuda, err)) {
        return request->device == CURRENT_DEVICE;
    }

    CUdevice ordinal = request->device;
    CUcontext current = NULL;
    if (ordinal == CURRENT_DEVICE &&
        (cuda.cuCtxGetDevice(&ordinal) != CUDA_SUCCESS || cuda.cuCtxGetCurrent(&current) != CUDA_SUCCESS)) {
        ordinal = 0;
    }

    environment found;
    TRY(device_describe(&cuda, ordinal, &found, err));
    if (current) {
        found.gpu.sm_count = cuda_context_sm_count(&cuda, current, found.gpu.sm_count);
    }
    request_set_gpu(request, &found.gpu);
    return true;
}
