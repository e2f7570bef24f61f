#include "kernels/model/element.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/chars.h"

#define ELEMENT_TRAITS(id, tensor_map_type, ...) {__VA_ARGS__},
static const element_traits all_traits[ELEMENT_TYPE_COUNT] = {ELEMENT_TYPES(ELEMENT_TRAITS)};

const element_traits *element_traits_of(element_type type) {
    return &all_traits[type];
}

#define ELEMENT_NAME(id, tensor_map_type, name, ...) " " name
bool element_parse(const char *name, element_type *type, error *err) {
    for (int i = 0; i < ELEMENT_TYPE_COUNT; i++) {
        if (string_equal(name, all_traits[i].name)) {
            *type = (element_type)i;
            return true;
        }
    }
    return error_set(err, ERROR_INVALID, "there is no type \"%s\"; the types are" ELEMENT_TYPES(ELEMENT_NAME), name);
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
        text_printf(out, "%.*g", width > 32 ? 17 : 9, decode_float(bits, width, element_fraction_bits(type)));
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
    if (!fits && number.kind != VALUE_FLOAT) {
        return error_set(err, ERROR_INVALID, "%" PRId64 " does not fit in %s", number.integer, element_name(type));
    }
    return fits || error_set(err, ERROR_INVALID, "%.17g does not fit in %s", real, element_name(type));
}
