#include "tuner/measure/guarded.h"

#include <sys/param.h>

/* A place is drawn from a range as long as the array, within these. */
enum {
    SHORTEST_RANGE_BYTES = 64 << 10,
    LONGEST_RANGE_BYTES = 32 << 20
};

/* A larger array covers so many pages that one place is like another. */
static const size_t largest_moved_bytes = 128 << 20;

bool guarded_allocate(const gpu_session *session, const plan_buffer *buffer, device_array *result, error *err) {
    CUdeviceptr start = 0;
    if (!device_allocate(&session->device, buffer->bytes + 2 * GUARD_BYTES + BEST_ALIGNMENT, &start, err)) {
        return false;
    }
    *result = (device_array){start + GUARD_BYTES, buffer->type, buffer->count, start};
    return true;
}

void guarded_free(const gpu_session *session, device_array *array) {
    device_free(&session->device, array->allocation);
    array->address = array->allocation = 0;
}

bool guarded_move(const gpu_session *session, rng *places, device_array *array, error *err) {
    size_t bytes = device_array_bytes(*array) + 2 * GUARD_BYTES;
    if (bytes > largest_moved_bytes) {
        return true;
    }

    size_t range_bytes = MIN(MAX(bytes, SHORTEST_RANGE_BYTES), LONGEST_RANGE_BYTES);
    size_t lead_bytes = GUARD_BYTES * rng_below(places, range_bytes / GUARD_BYTES);
    device_array old = *array;
    CUdeviceptr start = 0;
    if (!device_allocate(&session->device, lead_bytes + bytes + BEST_ALIGNMENT, &start, err)) {
        return err->code == ERROR_LIMIT;
    }

    *array = (device_array){start + lead_bytes + GUARD_BYTES, old.type, old.count, start};
    bool ok = device_copy(&session->device, start + lead_bytes, old.address - GUARD_BYTES, bytes, err) &&
              device_wait(&session->device, err);
    guarded_free(session, &old);
    return ok;
}

void guarded_shift(device_array *array, size_t offset_bytes) {
    array->address += offset_bytes - array->address % BEST_ALIGNMENT;
}

bool guarded_fill_bands(const gpu_session *session, device_array array, uint8_t byte, error *err) {
    return device_set(&session->device, array.address - GUARD_BYTES, byte, GUARD_BYTES, err) &&
           device_set(&session->device, array.address + device_array_bytes(array), byte, GUARD_BYTES, err);
}
