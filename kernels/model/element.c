#include "kernels/model/element.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/chars.h"

static const char *const names[ELEMENT_TYPE_COUNT] = {"i8",  "u8",  "i16", "u16",  "i32", "u32",
                                                      "i64", "u64", "f16", "bf16", "f32", "f64"};

bool element_parse(const char *name, element_type *type, error *err) {
    int found = string_index(name, names, ELEMENT_TYPE_COUNT);
    if (found < 0) {
        return error_set(err, ERROR_INVALID,
                         "there is no type \"%s\"; the types are i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64", name);
    }
    *type = (element_type)found;
    return true;
}

const char *element_name(element_type type) {
    return names[type];
}

size_t element_size(element_type type) {
    static const size_t sizes[ELEMENT_TYPE_COUNT] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
    return sizes[type];
}

bool element_is_float(element_type type) {
    return type >= ELEMENT_F16;
}

bool element_is_signed(element_type type) {
    return names[type][0] != 'u';
}

int element_fraction_bits(element_type type) {
    static const int bits[ELEMENT_TYPE_COUNT] = {
        [ELEMENT_F16] = 10, [ELEMENT_BF16] = 7, [ELEMENT_F32] = 23, [ELEMENT_F64] = 52};
    return bits[type];
}

/* Any IEEE 754 format. */
static double decode_float(uint64_t bits, int width, int fraction_bits) {
    int largest_exponent = (1 << (width - 1 - fraction_bits)) - 1;
    int exponent = (int)(bits >> fraction_bits) & largest_exponent;
    double fraction = ldexp((double)(bits & (((uint64_t)1 << fraction_bits) - 1)), -fraction_bits);
    double sign = bits >> (width - 1) ? -1 : 1;

    if (exponent == largest_exponent) {
        return fraction > 0 ? NAN : sign * INFINITY;
    }
    return sign * ldexp(exponent > 0 ? 1 + fraction : 2 * fraction, exponent - largest_exponent / 2);
}

void element_format(element_type type, const void *bytes, text *out) {
    uint64_t bits = 0;
    int width = 8 * (int)element_size(type);
    memcpy(&bits, bytes, element_size(type));

    if (element_is_float(type)) {
        text_printf(out, "%.*g", type == ELEMENT_F64 ? 17 : 9, decode_float(bits, width, element_fraction_bits(type)));
    } else if (element_is_signed(type)) {
        text_printf(out, "%" PRId64, (int64_t)(bits << (64 - width)) >> (64 - width));
    } else {
        text_printf(out, "%" PRIu64, bits);
    }
}

/* A carry out of the fraction lands in the exponent, where it belongs. False when the number is too large. */
static bool encode_float(double number, int width, int fraction_bits, uint64_t *bits) {
    int largest_exponent = (1 << (width - 1 - fraction_bits)) - 1;
    int bias = largest_exponent / 2;
    int exponent = number == 0 || ilogb(number) < 1 - bias ? 1 - bias : ilogb(number);
    if (exponent > bias) {
        return false;
    }

    uint64_t significand = (uint64_t)nearbyint(ldexp(fabs(number), fraction_bits - exponent));
    uint64_t magnitude = ((uint64_t)(exponent + bias - 1) << fraction_bits) + significand;
    *bits = (uint64_t)(signbit(number) != 0) << (width - 1) | magnitude;
    return magnitude >> fraction_bits < (uint64_t)largest_exponent;
}

static bool encode_integer(value number, int width, bool is_signed, uint64_t *bits) {
    if (number.kind == VALUE_FLOAT && (number.real != floor(number.real) || fabs(number.real) > 0x1p64)) {
        return false;
    }
    __int128 whole = number.kind == VALUE_FLOAT ? (__int128)number.real : number.integer;
    __int128 end = (__int128)1 << (width - is_signed);
    *bits = (uint64_t)whole;
    return whole >= (is_signed ? -end : 0) && whole < end;
}

bool element_encode(element_type type, value number, void *bytes, error *err) {
    if (!value_is_number(number)) {
        return error_set(err, ERROR_INVALID, "%s is not a number", value_kind_name(number.kind));
    }

    uint64_t bits = 0;
    int width = 8 * (int)element_size(type);
    double real = value_real(number);
    bool fits =
        isfinite(real) && (element_is_float(type) ? encode_float(real, width, element_fraction_bits(type), &bits)
                                                  : encode_integer(number, width, element_is_signed(type), &bits));
    memcpy(bytes, &bits, element_size(type));
    return fits || error_set(err, ERROR_INVALID, "%.17g does not fit in %s", real, element_name(type));
}
