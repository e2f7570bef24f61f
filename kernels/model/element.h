/* The types of a buffer's elements, and of scalar arguments. A new type is one row of ELEMENT_TYPES. */
#ifndef KERNELS_MODEL_ELEMENT_H
#define KERNELS_MODEL_ELEMENT_H

#include "kernels/expr/value.h"

typedef enum {
    ELEMENT_SIGNED,
    ELEMENT_UNSIGNED,
    ELEMENT_FLOAT /* A sign, an exponent and a fraction, as in IEEE 754. */
} element_kind;

enum {
    ELEMENT_NOT_IN_NCCL = -1
};

typedef struct {
    const char *name; /* In manifests. */
    size_t bytes;
    element_kind kind;
    int fraction_bits;
    double largest;          /* Where that is not what the bits would hold as an integer or in IEEE 754; else 0. */
    double tolerance;        /* Relative: what rounding alone may cost a right result. */
    int nccl_type;           /* An ncclDataType_t, for reductions. */
    const char *cuda_type;   /* In CUDA C++. */
    const char *cuda_header; /* Which defines that as a struct, or NULL. */
    const char *dtype;       /* In NumPy, PyTorch and CuPy. */
    const char *npy_codes;   /* What a .npy file may hold for it. A complex number is two elements. */
} element_traits;

/* The enumerator, the CU_TENSOR_MAP_DATA_TYPE, and then the traits in their order. */
/* clang-format off */
#define ELEMENT_TYPES(X) \
    X(I8, UINT8, "i8", 1, ELEMENT_SIGNED, 0, 0, 0, 0, "int8_t", NULL, "int8", "i1") \
    X(U8, UINT8, "u8", 1, ELEMENT_UNSIGNED, 0, 0, 0, 1, "uint8_t", NULL, "uint8", "u1 b1") \
    X(I16, UINT16, "i16", 2, ELEMENT_SIGNED, 0, 0, 0, -1, "int16_t", NULL, "int16", "i2") \
    X(U16, UINT16, "u16", 2, ELEMENT_UNSIGNED, 0, 0, 0, -1, "uint16_t", NULL, "uint16", "u2") \
    X(I32, INT32, "i32", 4, ELEMENT_SIGNED, 0, 0, 0, 2, "int32_t", NULL, "int32", "i4") \
    X(U32, UINT32, "u32", 4, ELEMENT_UNSIGNED, 0, 0, 0, 3, "uint32_t", NULL, "uint32", "u4") \
    X(I64, INT64, "i64", 8, ELEMENT_SIGNED, 0, 0, 0, 4, "int64_t", NULL, "int64", "i8") \
    X(U64, UINT64, "u64", 8, ELEMENT_UNSIGNED, 0, 0, 0, 5, "uint64_t", NULL, "uint64", "u8") \
    X(F16, FLOAT16, "f16", 2, ELEMENT_FLOAT, 10, 0, 2e-3, 6, "__half", "cuda_fp16.h", "float16", "f2") \
    X(BF16, BFLOAT16, "bf16", 2, ELEMENT_FLOAT, 7, 0, 1.6e-2, 9, "__nv_bfloat16", "cuda_bf16.h", "bfloat16", "V2 u2 i2") \
    X(F32, FLOAT32, "f32", 4, ELEMENT_FLOAT, 23, 0, 1e-4, 7, "float", NULL, "float32", "f4 c8") \
    X(F64, FLOAT64, "f64", 8, ELEMENT_FLOAT, 52, 0, 1e-9, 8, "double", NULL, "float64", "f8 c16") \
    X(E4M3, UINT8, "f8_e4m3", 1, ELEMENT_FLOAT, 3, 448, 0.13, -1, "__nv_fp8_e4m3", "cuda_fp8.h", "float8_e4m3fn", "V1 u1") \
    X(E5M2, UINT8, "f8_e5m2", 1, ELEMENT_FLOAT, 2, 0, 0.26, -1, "__nv_fp8_e5m2", "cuda_fp8.h", "float8_e5m2", "V1 u1 f1") \
    X(BOOL, UINT8, "bool", 1, ELEMENT_UNSIGNED, 0, 1, 0, -1, "bool", NULL, "bool", "b1")

#define ELEMENT_ENUMERATOR(id, ...) ELEMENT_##id,
typedef enum {
    ELEMENT_TYPES(ELEMENT_ENUMERATOR)
    ELEMENT_TYPE_COUNT
} element_type;
/* clang-format on */

const element_traits *element_traits_of(element_type type);
bool element_parse(const char *name, element_type *type, error *err);

static inline const char *element_name(element_type type) {
    return element_traits_of(type)->name;
}

static inline size_t element_size(element_type type) {
    return element_traits_of(type)->bytes;
}

static inline bool element_is_float(element_type type) {
    return element_traits_of(type)->kind == ELEMENT_FLOAT;
}

static inline bool element_is_signed(element_type type) {
    return element_traits_of(type)->kind != ELEMENT_UNSIGNED;
}

/* Such a float has numbers under its highest exponent too, and only all ones is NaN. */
static inline bool element_lacks_infinity(element_type type) {
    return element_is_float(type) && element_traits_of(type)->largest > 0;
}

/* 0 for an integer. */
static inline int element_fraction_bits(element_type type) {
    return element_traits_of(type)->fraction_bits;
}

/* Appends the value of one element, with all the digits that tell it from its neighbours. */
void element_format(element_type type, const void *bytes, text *out);

/* Writes a number as one element, rounding to the nearest if it is a floating-point one. Fails when it does not fit. */
bool element_encode(element_type type, value number, void *bytes, error *err);

#endif
