#ifndef GUARDED_CUH
#define GUARDED_CUH

#include <cuda_fp16.h>

#include "shared.cuh"

struct Fast {};
struct Slow {};

#endif
