#include "kernels/compile/standard_headers.h"

#include "base/chars.h"

#define DEFINE(name, value) "#ifndef " #name "\n#define " #name " " value "\n#endif\n"

/* clang-format off */
#define INTEGER(bits, type, most, unsigned_most) \
    "typedef signed " #type " int" #bits "_t; typedef unsigned " #type " uint" #bits "_t;\n" \
    DEFINE(INT##bits##_MAX, #most) DEFINE(INT##bits##_MIN, "(-" #most " - 1)") DEFINE(UINT##bits##_MAX, #unsigned_most)

/* CCCL's types must be the only ones where it is used. PyTorch's wheels come without it. */
static const char stdint_h[] =
    "#if __has_include(<cuda/std/cstdint>)\n"
    "#include <cuda/std/cstdint>\n"
    "#else\n"
    INTEGER(8, char, 127, 255) INTEGER(16, short, 32767, 65535) INTEGER(32, int, 2147483647, 4294967295U)
    INTEGER(64, long long, 9223372036854775807LL, 18446744073709551615ULL)
    "typedef int64_t intptr_t; typedef uint64_t uintptr_t;\n"
    DEFINE(SIZE_MAX, "UINT64_MAX")
    "#endif\n"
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
