/*
 * An external reference: another program, such as the Python process of a tuner.Kernel, supplies the inputs and says
 * what they lead to. It listens on the abstract Unix socket that $TUNER_REFERENCE names. Each worker has a connection
 * of its own, so one that is killed leaves no reply for the next.
 *
 * A request and its reply are a packet of JSON each. The request brings a file in memory, which holds the elements:
 *
 *     {"ask": "inputs", "shape": {"n": 8}, "seed": 0, "buffers": {"x": {"type": "f32", "extents": [8], "offset": 0}}}
 *
 *     ask        the program                                   and replies
 *     scalars                                                  {"eps": 1e-5, "floor": "-inf"}
 *     inputs     writes the first `count` elements of each     {"x": {"count": 8, "like": ["normal", 0, 1]}}
 *     outputs    reads the inputs, and writes the outputs      {}
 *
 * Seed 0 asks for the inputs to time on, and any other for a new draw. Elements repeat until their buffer is full.
 * `like` is the fill within which the checks may vary them; without it they stay as they are. To refuse, the program
 * replies with a string that says why.
 */
#ifndef TUNER_MEASURE_EXTERNAL_H
#define TUNER_MEASURE_EXTERNAL_H

#include "tuner/measure/problem_buffers.h"

typedef struct external external;

/* Also gives the family's scalars the program's values. The session must outlive it. */
external *external_connect(const gpu_session *session, family *family, error *err);
void external_close(external *external);

/*
 * A refusal is ERROR_INVALID, too little host memory ERROR_LIMIT, and a program that is gone or silent
 * ERROR_UNAVAILABLE. `fills` is by buffer.
 */
bool external_make_inputs(const problem_buffers *buffers, uint64_t seed, fill *fills, error *err);
bool external_compute(const problem_buffers *buffers, const device_array *arrays, error *err);

#endif
