#include "tuner/draft/c_types.h"

#include <string.h>

#include "base/chars.h"

/* Each spelling stands between bars. */
static const char *const spellings[][2] = {
    {"bool", "|bool|"},
    {"i8", "|char|signed char|int8_t|"},
    {"u8", "|unsigned char|uint8_t|uchar|void|byte|"},
    {"i16", "|short|short int|int16_t|"},
    {"u16", "|unsigned short|uint16_t|ushort|"},
    {"i32", "|int|signed|int32_t|"},
    {"u32", "|unsigned|unsigned int|uint32_t|uint|"},
    {"i64", "|long|long int|long long|long long int|longlong|int64_t|ptrdiff_t|ssize_t|"},
    {"u64", "|unsigned long|unsigned long long|unsigned long long int|ulong|ulonglong|uint64_t|size_t|"},
    {"f8_e4m3", "|__nv_fp8_e4m3|float_e4m3_t|"},
    {"f8_e5m2", "|__nv_fp8_e5m2|float_e5m2_t|"},
    {"f16", "|half|__half|half_t|"},
    {"bf16", "|__nv_bfloat16|nv_bfloat16|bfloat16_t|"},
    {"f32", "|float|"},
    {"f64", "|double|"},
};

static const char *find_element(const char *spelling, size_t length) {
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        for (const char *bar = spellings[i][1]; bar[1]; bar = strchr(bar + 1, '|')) {
            if (strncmp(bar + 1, spelling, length) == 0 && bar[1 + length] == '|') {
                return spellings[i][0];
            }
        }
    }
    return NULL;
}

static const char *const library_aliases[][2] = {
    {"cuComplex", "float2"},
    {"cuFloatComplex", "float2"},
    {"cufftComplex", "float2"},
    {"cuDoubleComplex", "double2"},
    {"cufftDoubleComplex", "double2"},
    {"cufftReal", "float"},
    {"cufftDoubleReal", "double"},
    {"dim3", "uint3"},
    {"clock_t", "long"},
};

c_type c_type_find(const char *spelling) {
    for (size_t i = 0; i < COUNT_OF(library_aliases); i++) {
        spelling = string_equal(spelling, library_aliases[i][0]) ? library_aliases[i][1] : spelling;
    }

    size_t length = strlen(spelling);
    const char *element = find_element(spelling, length);
    if (element || length == 0 || !strchr("234", spelling[length - 1])) {
        return (c_type){element, 1};
    }
    return (c_type){find_element(spelling, length - 1), spelling[length - 1] - '0'};
}

bool c_type_is_supplied(const char *spelling) {
    static const char *const supplied[] = {"cudaStream_t", "CUstream", "cublasHandle_t", "cusolverDnHandle_t"};
    return string_index(spelling, supplied, COUNT_OF(supplied)) >= 0;
}
