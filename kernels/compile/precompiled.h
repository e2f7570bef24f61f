/*
 * Compiles the toolkit headers that open a source once, not once per variant: for a kernel on CUB they are four
 * fifths of the time. A changing -D would void a precompiled header, so macros are defined after those includes
 * instead, unless their names say that they are meant for the toolkit. The code is the same either way.
 *
 * NVRTC's precompiled headers hold only within one process, and take about 200 MB of disk.
 */
#ifndef KERNELS_COMPILE_PRECOMPILED_H
#define KERNELS_COMPILE_PRECOMPILED_H

#include "kernels/compile/nvrtc.h"

/* Start from {.folder = ...}. It keeps one header, for one thread, until the process ends. */
typedef struct {
    const char *folder; /* Private. Each file is unlinked as soon as it is made. */
    digest kept;        /* What the header was made of, or none. */
    int descriptor;
    digest missed; /* The latest other source. It takes over when it comes twice in a row. */
    bool gave_up;
} precompiled;

/* As nvrtc_compile, to which it falls back whenever anything is amiss. */
bool precompiled_compile(precompiled *cache, const nvrtc *nvrtc, const plan_kernel *kernel, int compute_capability,
                         binary *result, error *err);

#endif
