/* CUDA source to CUBIN, through NVRTC. It needs no GPU. */
#ifndef KERNELS_COMPILE_NVRTC_H
#define KERNELS_COMPILE_NVRTC_H

#include "kernels/compile/binary.h"
#include "kernels/plan/plan.h"

typedef struct nvrtc nvrtc;

nvrtc *nvrtc_open(error *err);
void nvrtc_close(nvrtc *nvrtc);

/* "13.0" */
const char *nvrtc_version(const nvrtc *nvrtc);

/* Fails with ERROR_UNAVAILABLE if there is a driver, and it is too old to load what this NVRTC makes. */
bool nvrtc_suits_driver(const nvrtc *nvrtc, error *err);

const char *nvrtc_library_path(const nvrtc *nvrtc);

/* Of the toolkit's headers; empty when there are none. */
const char *nvrtc_include_folder(const nvrtc *nvrtc);

/* Appends what tells it from another NVRTC. */
void nvrtc_describe(const nvrtc *nvrtc, text *out);

/*
 * Source that does not compile is a result, not a failure. While it runs, NVRTC catches SIGTERM to end the process, and
 * lifts the limit on the stack, which helps the main thread alone.
 */
bool nvrtc_compile(const nvrtc *nvrtc, const plan_kernel *kernel, int compute_capability, binary *result, error *err);

/* Of a kernel that compiles. */
bool nvrtc_append_ptx(const nvrtc *nvrtc, const plan_kernel *kernel, int compute_capability, text *out, error *err);

#endif
