/* NVRTC has no standard library. These stand in for the headers that sources written for nvcc commonly include. */
#ifndef KERNELS_COMPILE_STANDARD_HEADERS_H
#define KERNELS_COMPILE_STANDARD_HEADERS_H

#include "kernels/model/family.h"

extern const header standard_headers[];
extern const size_t standard_header_count;

#endif
