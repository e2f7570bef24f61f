/* Device arrays between two guard bands, which show a write just outside them, and spoil a read. */
#ifndef TUNER_MEASURE_GUARDED_H
#define TUNER_MEASURE_GUARDED_H

#include "base/rng.h"
#include "tuner/measure/gpu_session.h"

enum {
    GUARD_BYTES = 4096,
    BEST_ALIGNMENT = 256 /* That of a new array, and the most that a manifest can promise. */
};

/* The second band starts right after the last element. Neither is filled yet. */
bool guarded_allocate(const gpu_session *session, const plan_buffer *buffer, device_array *result, error *err);
void guarded_free(const gpu_session *session, device_array *array);

/* Takes it, with its bands as they are, to a random place. It stays if it is very large, or memory is short. */
bool guarded_move(const gpu_session *session, rng *places, device_array *array, error *err);

/* Has it start this many bytes past a multiple of BEST_ALIGNMENT. Its content and its bands are lost. */
void guarded_shift(device_array *array, size_t offset_bytes);

bool guarded_fill_bands(const gpu_session *session, device_array array, uint8_t byte, error *err);

#endif
