#include "kernels/runtime/arguments.h"

#define TENSOR_MAP_TYPE(id, tensor_map_type, ...) CU_TENSOR_MAP_DATA_TYPE_##tensor_map_type,
static const CUtensorMapDataType tensor_types[ELEMENT_TYPE_COUNT] = {ELEMENT_TYPES(TENSOR_MAP_TYPE)};

static CUtensorMapSwizzle tensor_swizzle(int64_t bytes) {
    switch (bytes) {
    case 32:
        return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64:
        return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128:
        return CU_TENSOR_MAP_SWIZZLE_128B;
    default:
        return CU_TENSOR_MAP_SWIZZLE_NONE;
    }
}

static bool encode_tensor(const device *device, const plan_tensor *tensor, element_type type, CUdeviceptr base,
                          CUtensorMap *result, error *err) {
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
    return CUDA(&device->cuda, err, cuTensorMapEncodeTiled, result, tensor_types[type], (cuuint32_t)tensor->rank,
                (void *)base, extents, stride_bytes, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                tensor_swizzle(tensor->swizzle_bytes), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static bool argument_encode(const device *device, const plan *plan, const plan_argument *argument,
                            const CUdeviceptr *buffers, argument_storage *result, error *err) {
    plan_pointer pointer = argument->pointer;
    if (argument->kind == ARGUMENT_TENSOR_MAP) {
        return encode_tensor(device, argument->tensor, plan->buffers[pointer.buffer].type,
                             buffers[pointer.buffer] + pointer.offset_bytes, &result->tensor_map, err);
    }

    if (argument->kind == ARGUMENT_POINTER) {
        result->pointer = buffers[pointer.buffer] + pointer.offset_bytes;
    } else if (argument->scalar.kind != VALUE_FLOAT) {
        result->integer = argument->scalar.integer;
    } else if (argument->type == ELEMENT_F32) {
        result->f32 = (float)argument->scalar.real;
    } else if (argument->type == ELEMENT_F64) {
        result->f64 = argument->scalar.real;
    } else {
        return element_encode(argument->type, argument->scalar, result, err);
    }
    return true;
}

static size_t argument_size(const plan_argument *argument) {
    switch (argument->kind) {
    case ARGUMENT_POINTER:
        return sizeof(CUdeviceptr);
    case ARGUMENT_SCALAR:
        return element_size(argument->type);
    case ARGUMENT_BOOL:
        return sizeof(bool);
    default:
        return sizeof(CUtensorMap);
    }
}

bool arguments_encode(const device *device, const plan *plan, const plan_launch *launch, const CUdeviceptr *buffers,
                      argument_list *result, error *err) {
    for (size_t i = 0; i < launch->argument_count; i++) {
        result->addresses[i] = &result->values[i];
        if (!argument_encode(device, plan, &launch->arguments[i], buffers, &result->values[i], err)) {
            return error_prefix(err, "argument %zu", i + 1);
        }
    }
    return true;
}

bool arguments_match(const device *device, CUfunction function, size_t parameter_count, const plan_launch *launch,
                     error *err) {
    if (parameter_count != launch->argument_count) {
        return error_set(err, ERROR_INVALID, "the manifest passes %zu arguments, but the kernel takes %zu",
                         launch->argument_count, parameter_count);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < parameter_count; i++) {
        size_t offset = 0;
        size_t taken = 0;
        size_t given = argument_size(&launch->arguments[i]);
        ok = CUDA(&device->cuda, err, cuFuncGetParamInfo, function, i, &offset, &taken) &&
             (given == taken ||
              error_set(err, ERROR_INVALID, "argument %zu has %zu bytes, but the kernel's parameter has %zu", i + 1,
                        given, taken));
    }
    return ok;
}
