#include "kernels/compile/standard_headers.h"

#include "base/chars.h"

#define DEFINE(name, value) "#ifndef " #name "\n#define " #name " " value "\n#endif\n"

/* clang-format off */
static const char stdint_h[] =
    "#include <cuda/std/cstdint>\n"
    "namespace std { using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t;\n"
    "  using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t; }\n";

static const char float_h[] =
    DEFINE(FLT_MAX, "0x1.fffffep127F") DEFINE(FLT_MIN, "0x1p-126F") DEFINE(FLT_EPSILON, "0x1p-23F")
    DEFINE(DBL_MAX, "0x1.fffffffffffffp1023") DEFINE(DBL_MIN, "0x1p-1022") DEFINE(DBL_EPSILON, "0x1p-52");

static const char math_h[] = DEFINE(INFINITY, "__int_as_float(0x7F800000)") DEFINE(NAN, "__int_as_float(0x7FC00000)");

/* What kernels use of these, such as printf and assert, is built into NVRTC. */
static const char built_in[] = "namespace std { using ::size_t; using ::ptrdiff_t; }\n" DEFINE(NULL, "0");

#define BOTH_SPELLINGS(stem, text) {.name = stem ".h", .content = (text)}, {.name = "c" stem, .content = (text)}

const header standard_headers[] = {
    BOTH_SPELLINGS("stdint", stdint_h), BOTH_SPELLINGS("float", float_h),   BOTH_SPELLINGS("math", math_h),
    BOTH_SPELLINGS("assert", built_in), BOTH_SPELLINGS("stddef", built_in), BOTH_SPELLINGS("stdio", built_in),
};
/* clang-format on */

const size_t standard_header_count = COUNT_OF(standard_headers);
