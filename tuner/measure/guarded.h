/* Device arrays between two guard bands, which show a write just outside them. */
#ifndef TUNER_MEASURE_GUARDED_H
#define TUNER_MEASURE_GUARDED_H

#include "base/rng.h"
#include "tuner/measure/gpu_session.h"

enum {
    GUARD_BYTES = 4096,
    GUARD_PATTERN = 0xA5
};

/* The second band starts right after the last element. */
bool guarded_allocate(const gpu_session *session, const plan_buffer *buffer, device_array *result, error *err);
void guarded_free(const gpu_session *session, device_array *array);

/* Takes it, with its bands as they are, to a random place. It stays if it is very large, or memory is short. */
bool guarded_move(const gpu_session *session, rng *places, device_array *array, error *err);

/* Lowers the words at `before` and `after` to the first changed byte of either band. */
bool guarded_probe(const gpu_session *session, device_array array, CUdeviceptr before, CUdeviceptr after, error *err);

/* Writes the bands again. */
bool guarded_repair(const gpu_session *session, device_array array, error *err);

#endif
