/* CUDA source to a CUBIN, or a launcher to a shared object, through the nvcc program. It needs no GPU. */
#ifndef KERNELS_COMPILE_NVCC_H
#define KERNELS_COMPILE_NVCC_H

#include <limits.h>

#include "kernels/compile/binary.h"
#include "kernels/plan/plan.h"

typedef struct {
    char path[PATH_MAX]; /* Empty when there is none: running it then fails with ERROR_UNAVAILABLE. */
} nvcc;

/* $TUNER_NVCC, else that of the toolkit with these headers, else any toolkit's. It runs nothing. */
void nvcc_find(const char *include_folder, nvcc *result);

/* Appends what tells it from another nvcc. */
void nvcc_describe(const nvcc *nvcc, text *out);

/* Appends "13.0.88". It compiles an empty file, so it also fails when nvcc lacks a host compiler. */
bool nvcc_try_out(const nvcc *nvcc, text *version, error *err);

/* Source that does not compile is a result, not a failure. Options that nvcc refuses are ERROR_INVALID. */
bool nvcc_compile(const nvcc *nvcc, const plan_kernel *kernel, int compute_capability, binary *result, error *err);

/* Append the assembly of a kernel that compiles; for a launcher, that of its whole source. SASS takes nvdisasm. */
bool nvcc_append_ptx(const nvcc *nvcc, const plan_kernel *kernel, int compute_capability, text *out, error *err);
bool nvcc_append_sass(const nvcc *nvcc, const plan_kernel *kernel, int compute_capability, const binary *compiled,
                      text *out, error *err);

#endif
