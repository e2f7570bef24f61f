#pragma once

#include "guarded.cuh"

#define WIDTH 64

// Both sources define it, and so does the program around them.
__device__ float one() {
    return ONE;
}
