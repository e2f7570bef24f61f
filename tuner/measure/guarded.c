#include "tuner/measure/guarded.h"

bool guarded_allocate(const rig *rig, const plan_buffer *buffer, device_array *result, error *err) {
    CUdeviceptr start = 0;
    if (!device_allocate(&rig->device, buffer->bytes + 2 * GUARD_BYTES, &start, err)) {
        return false;
    }
    *result = (device_array){start + GUARD_BYTES, buffer->type, buffer->count};
    return guarded_repair(rig, *result, err);
}

void guarded_free(const rig *rig, device_array *array) {
    device_free(&rig->device, array->address ? array->address - GUARD_BYTES : 0);
    array->address = 0;
}

bool guarded_probe(const rig *rig, device_array array, CUdeviceptr before, CUdeviceptr after, error *err) {
    return probe_other_byte(rig->probes, array.address - GUARD_BYTES, GUARD_BYTES, GUARD_PATTERN, before, err) &&
           probe_other_byte(rig->probes, array.address + device_array_bytes(array), GUARD_BYTES, GUARD_PATTERN, after,
                            err);
}

bool guarded_repair(const rig *rig, device_array array, error *err) {
    return device_set(&rig->device, array.address - GUARD_BYTES, GUARD_PATTERN, GUARD_BYTES, err) &&
           device_set(&rig->device, array.address + device_array_bytes(array), GUARD_PATTERN, GUARD_BYTES, err);
}
