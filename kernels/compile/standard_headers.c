#include "kernels/compile/standard_headers.h"

#include "base/chars.h"

#define SIZES "namespace std { using ::size_t; using ::ptrdiff_t; }\n"
#define DEFINE(name, value) "#ifndef " #name "\n#define " #name " " value "\n#endif\n"

/* clang-format off */
static const char float_h[] =
    DEFINE(FLT_MAX, "0x1.fffffep127F") DEFINE(FLT_MIN, "0x1p-126F") DEFINE(FLT_EPSILON, "0x1p-23F")
    DEFINE(DBL_MAX, "0x1.fffffffffffffp1023") DEFINE(DBL_MIN, "0x1p-1022") DEFINE(DBL_EPSILON, "0x1p-52");

static const char math_h[] =
    "#pragma once\n"
    DEFINE(INFINITY, "__builtin_huge_valf()") DEFINE(NAN, "__builtin_nanf(\"\")")
    DEFINE(M_PI, "3.14159265358979323846") DEFINE(M_PI_2, "1.57079632679489661923")
    DEFINE(M_E, "2.7182818284590452354") DEFINE(M_LN2, "0.69314718055994530942")
    DEFINE(M_LOG2E, "1.4426950408889634074") DEFINE(M_SQRT2, "1.41421356237309504880")
    DEFINE(M_SQRT1_2, "0.70710678118654752440") DEFINE(M_2_SQRTPI, "1.12837916709551257390")
    "namespace std { using ::abs; using ::fabs; using ::sqrt; using ::cbrt; using ::exp; using ::exp2; using ::log;\n"
    "  using ::log2; using ::log10; using ::log1p; using ::expm1; using ::pow; using ::sin; using ::cos; using ::tan;\n"
    "  using ::asin; using ::acos; using ::atan; using ::atan2; using ::tanh; using ::erf; using ::floor;\n"
    "  using ::ceil; using ::round; using ::trunc; using ::fmod; using ::fmin; using ::fmax; using ::fma;\n"
    "  using ::hypot; using ::copysign; using ::isnan; using ::isinf; using ::isfinite; }\n";
/* clang-format on */

#define FROM_LIBCUXX(name)                                                                                             \
    "#include <cuda/std/" name ">\n"                                                                                   \
    "namespace cuda { namespace std {} }\nnamespace std { using namespace ::cuda::std; }\n"

/* What kernels use of these, such as printf, assert and memcpy, is built into NVRTC. The rest is the host's. */
#define BUILT_IN SIZES DEFINE(NULL, "0")

/* clang-format off */
const header standard_headers[] = {
    {"stdint.h", FROM_LIBCUXX("cstdint")},    {"cstdint", FROM_LIBCUXX("cstdint")},
    {"math.h", math_h},                       {"cmath", "#include <math.h>\n"},
    {"float.h", float_h},                     {"cfloat", float_h},
    {"limits.h", FROM_LIBCUXX("climits")},    {"climits", FROM_LIBCUXX("climits")},
    {"limits", FROM_LIBCUXX("limits")},       {"type_traits", FROM_LIBCUXX("type_traits")},
    {"utility", FROM_LIBCUXX("utility")},     {"array", FROM_LIBCUXX("array")},
    {"tuple", FROM_LIBCUXX("tuple")},         {"inttypes.h", "#include <stdint.h>\n"},
    {"algorithm", "namespace std { using ::min; using ::max; }\n"},
    {"assert.h", BUILT_IN}, {"cassert", BUILT_IN},  {"stddef.h", BUILT_IN}, {"cstddef", BUILT_IN},
    {"stdio.h", BUILT_IN},  {"cstdio", BUILT_IN},   {"stdlib.h", BUILT_IN}, {"cstdlib", BUILT_IN},
    {"string.h", BUILT_IN}, {"cstring", BUILT_IN},  {"time.h", BUILT_IN},   {"ctime", BUILT_IN},
    {"chrono", BUILT_IN},   {"fstream", BUILT_IN},  {"iomanip", BUILT_IN},  {"iostream", BUILT_IN},
    {"memory", BUILT_IN},   {"numeric", BUILT_IN},  {"random", BUILT_IN},   {"stdexcept", BUILT_IN},
    {"string", BUILT_IN},   {"sys/time.h", BUILT_IN}, {"unistd.h", BUILT_IN}, {"vector", BUILT_IN},
};
/* clang-format on */

const size_t standard_header_count = COUNT_OF(standard_headers);
