/*
 * NVRTC and nvcc behind one cache on disk, keyed by content. Any number of processes may share the cache.
 *
 * NVRTC is many times faster, so it is asked first. nvcc builds launchers, sources with host code, and whatever else
 * NVRTC refuses; see compiler_kind.
 */
#ifndef KERNELS_COMPILE_COMPILER_H
#define KERNELS_COMPILE_COMPILER_H

#include "kernels/compile/cache.h"
#include "kernels/compile/nvcc.h"
#include "kernels/compile/precompiled.h"

typedef struct {
    nvrtc *nvrtc;
    nvcc nvcc;
    cache cache;
    precompiled *headers; /* Borrowed, and NULL except in a process that compiles one variant after another. */
    bool guards_signals;  /* NVRTC runs through run_without_signals. */
} compiler;

/* Close the result even on failure. */
bool compiler_open(compiler *result, error *err);

/* The same, for a program that must work without a writable home. */
bool compiler_open_for_library(compiler *result, error *err);
void compiler_close(compiler *compiler);

bool compiler_key(const compiler *compiler, const plan_kernel *kernel, int compute_capability, digest *key, error *err);

/* Looks in the cache only. */
bool compiler_find(const compiler *compiler, const digest *key, binary *result);

/* From the cache, else compiled and put there. A failure is not kept: it may be for want of memory, or of a header. */
bool compiler_get(const compiler *compiler, const plan_kernel *kernel, int compute_capability, binary *result,
                  error *err);

typedef enum {
    ASSEMBLY_PTX,
    ASSEMBLY_SASS
} assembly_kind;

/* Appends the kernel's assembly, from the compiler that builds it. One that does not compile is ERROR_INVALID. */
bool compiler_append_assembly(const compiler *compiler, const plan_kernel *kernel, int compute_capability,
                              assembly_kind kind, text *out, error *err);

#endif
