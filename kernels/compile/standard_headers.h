/*
 * NVRTC has no standard library. These few C headers keep an ordinary kernel on the fast compiler, since all that
 * device code uses of them is a handful of types and numbers. A source that needs more goes to nvcc.
 */
#ifndef KERNELS_COMPILE_STANDARD_HEADERS_H
#define KERNELS_COMPILE_STANDARD_HEADERS_H

#include "kernels/model/source.h"

extern const header standard_headers[];
extern const size_t standard_header_count;

#endif
