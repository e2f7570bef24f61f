/* Where NVRTC and nvcc differ in what they take. */
#ifndef KERNELS_SOURCE_DIALECT_H
#define KERNELS_SOURCE_DIALECT_H

#include "base/text.h"
#include "kernels/model/source.h"

/* Whether it has a `main` or a <<<launch>>> that it does not hide from NVRTC, which would then be tried in vain. */
bool dialect_has_host_code(const source *source);

/* Whether only NVRTC knows the option; and whether it is the one that makes every function a device function. */
bool dialect_is_nvrtc_option(const char *option);
bool dialect_is_default_device(const char *option);

/* NVRTC expands the macros in `#pragma unroll N`, and nvcc only those in _Pragma. This defines what rewrites use. */
#define DIALECT_UNROLL_MACROS                                                                                          \
    "#define TUNER_PRAGMA(words) _Pragma(#words)\n#define TUNER_UNROLL(...) TUNER_PRAGMA(unroll __VA_ARGS__)\n"

/* Appends the content, with each such pragma rewritten. Every line keeps its number. */
void dialect_append_for_nvcc(const char *content, text *out);

/* Appends the content, with __device__ on each function that has no such word, as that option would have it. */
bool dialect_append_as_device_code(const char *content, text *out, error *err);

/*
 * Appends " -lcublas" and the like, for the toolkit's libraries whose headers the source includes, and " -lcuda" if it
 * makes a tensor map.
 */
void dialect_append_libraries(const source *source, text *out);

#endif
