/*
 * For each family F:
 *
 * tuner_F_launch(shape..., buffers..., scalars..., stream, scratch) queues the winner for the current device. Any
 * thread may call it, and the stream may be capturing. Without `scratch` it borrows some in the stream's order. Your
 * own is aligned to 256 bytes, zeroed before its first use at a shape, and used by one stream at a time.
 *
 * A winner that cannot launch on this device, or needs more alignment than the buffers have, gives way to the next
 * answer that is compiled in and known to take them. With none, the call fails.
 *
 * tuner_F_scratch_bytes(shape..., &bytes) tells how much that is.
 *
 * Both leave out a dimension whose default is an expression. Their namesakes that end in _full take it.
 *
 * When either fails, tuner_launch_failure() says why.
 */
#ifndef TUNER_INTERFACE_1
#define TUNER_INTERFACE_1

#include <cuda_runtime.h>

constexpr size_t TUNER_FAILURE_BYTES = 512;

inline char *tuner_failure_text() {
    thread_local char text[TUNER_FAILURE_BYTES];
    return text;
}

/* Of this thread's latest call that failed. */
inline const char *tuner_launch_failure() {
    return tuner_failure_text();
}

#endif
