#include "api/c/scratch.h"

bool scratch_fits_budget(const context *context, size_t bytes) {
    return context->kept_scratch_bytes + bytes <= SCRATCH_KEPT_BUDGET_BYTES;
}

bool scratch_keep(context *context, size_t bytes, CUdeviceptr *result, error *err) {
    TRY(device_allocate(&context->device, bytes, result, err));
    context->kept_scratch_bytes += bytes;
    return true;
}

void scratch_free(context *context, size_t bytes, CUdeviceptr kept) {
    device_free(&context->device, kept);
    context->kept_scratch_bytes -= kept ? bytes : 0;
}

/* The default pool would hand its memory back at every synchronisation. */
static bool create_pool(context *context, error *err) {
    const cuda_driver *cuda = &context->device.cuda;
    CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context->device.handle},
    };
    TRY(CUDA(cuda, err, cuMemPoolCreate, &context->pool, &properties));
    return CUDA(cuda, err, cuMemPoolSetAttribute, context->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                &(cuuint64_t){UINT64_MAX});
}

bool scratch_borrow(context *context, size_t bytes, CUstream stream, CUdeviceptr *result, error *err) {
    pthread_mutex_lock(&context->lock);
    bool has_pool = context->pool || create_pool(context, err);
    pthread_mutex_unlock(&context->lock);
    TRY(has_pool);

    return CUDA(&context->device.cuda, err, cuMemAllocFromPoolAsync, result, bytes, context->pool, stream) ||
           error_prefix(err, "cannot allocate %zu bytes on the GPU", bytes);
}

void scratch_give_back(const context *context, CUdeviceptr borrowed, CUstream stream) {
    if (borrowed) {
        context->device.cuda.cuMemFreeAsync(borrowed, stream);
    }
}
