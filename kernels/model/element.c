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

static double decode_float(element_type type, uint64_t bits) {
    int width = 8 * (int)element_size(type);
    int fraction_bits = element_fraction_bits(type);
    int largest_exponent = (1 << (width - 1 - fraction_bits)) - 1;
    int exponent = (int)(bits >> fraction_bits) & largest_exponent;
    double fraction = ldexp((double)(bits & (((uint64_t)1 << fraction_bits) - 1)), -fraction_bits);
    double sign = bits >> (width - 1) ? -1 : 1;

    bool is_all_ones = fraction == 1 - ldexp(1, -fraction_bits);
    if (exponent == largest_exponent && (is_all_ones || !element_lacks_infinity(type))) {
        return fraction > 0 ? NAN : sign * INFINITY;
    }
    return sign * ldexp(exponent > 0 ? 1 + fraction : 2 * fraction, exponent - largest_exponent / 2);
}

void element_format(element_type type, const void *bytes, text *out) {
    uint64_t bits = 0;
    int width = 8 * (int)element_size(type);
    memcpy(&bits, bytes, element_size(type));

    if (element_is_float(type)) {
        text_printf(out, "%.*g", width > 32 ? 17 : 9, decode_float(type, bits));
    } else if (element_is_signed(type)) {
        text_printf(out, "%" PRId64, (int64_t)(bits << (64 - width)) >> (64 - width));
    } else {
        text_printf(out, "%" PRIu64, bits);
    }
}

/* A carry out of the fraction lands in the exponent, where it belongs. False when the number is too large. */
static bool encode_float(element_type type, double number, uint64_t *bits) {
    int width = 8 * (int)element_size(type);
    int fraction_bits = element_fraction_bits(type);
    int largest_exponent = (1 << (width - 1 - fraction_bits)) - 1;
    uint64_t sign = (uint64_t)(signbit(number) != 0) << (width - 1);
    uint64_t infinity = (uint64_t)largest_exponent << fraction_bits;
    if (isinf(number)) {
        *bits = sign | infinity;
        return !element_lacks_infinity(type);
    }

    int bias = largest_exponent / 2;
    int exponent = number == 0 || ilogb(number) < 1 - bias ? 1 - bias : ilogb(number);
    if (exponent > bias + 1) {
        return false;
    }

    uint64_t significand = (uint64_t)nearbyint(ldexp(fabs(number), fraction_bits - exponent));
    uint64_t magnitude = ((uint64_t)(exponent + bias - 1) << fraction_bits) + significand;
    *bits = sign | magnitude;
    return magnitude < (element_lacks_infinity(type) ? ((uint64_t)1 << (width - 1)) - 1 : infinity);
}

static bool encode_integer(element_type type, value number, uint64_t *bits) {
    bool is_signed = element_is_signed(type);
    double largest = element_traits_of(type)->largest;
    if (number.kind == VALUE_FLOAT && (number.real != floor(number.real) || fabs(number.real) > 0x1p64)) {
        return false;
    }
    __int128 whole = number.kind == VALUE_FLOAT ? (__int128)number.real : number.integer;
    __int128 end = largest > 0 ? (__int128)largest + 1 : (__int128)1 << (8 * element_size(type) - is_signed);
    *bits = (uint64_t)whole;
    return whole >= (is_signed ? -end : 0) && whole < end;
}

bool element_encode(element_type type, value number, void *bytes, error *err) {
    if (!value_is_number(number)) {
        return error_set(err, ERROR_INVALID, "%s is not a number", value_kind_name(number.kind));
    }

    uint64_t bits = 0;
    double real = value_real(number);
    bool fits = !isnan(real) &&
                (element_is_float(type) ? encode_float(type, real, &bits) : encode_integer(type, number, &bits));
    memcpy(bytes, &bits, element_size(type));
    if (!fits && number.kind != VALUE_FLOAT) {
        return error_set(err, ERROR_INVALID, "%" PRId64 " does not fit in %s", number.integer, element_name(type));
    }
    return fits || error_set(err, ERROR_INVALID, "%.17g does not fit in %s", real, element_name(type));
}
