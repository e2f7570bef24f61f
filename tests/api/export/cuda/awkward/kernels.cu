// The export must leave this file's own names and macros alone.
#define WIDTH 7
__device__ float one();

#include "tuned.cu"

static_assert(WIDTH == 7);
#if defined(FACTOR) || defined(ONE) || defined(GUARDED_CUH)
#error "a macro of the export has escaped"
#endif
