#include "tuner/measure/garbage.h"

enum {
    MILD_BAND = 0xA5
};

const char *const garbage_names[GARBAGE_KIND_COUNT] = {"nothing much", "NaN (all bits set)", "large numbers",
                                                       "very low numbers", "zeros"};

/* By the kind of element. The floats are finite in every width. */
static const uint8_t bytes[GARBAGE_KIND_COUNT][3] = {
    [GARBAGE_NAN] = {0xFF, 0xFF, 0xFF},
    [GARBAGE_HIGH] = {[ELEMENT_SIGNED] = 0x7F, [ELEMENT_UNSIGNED] = 0x7F, [ELEMENT_FLOAT] = 0x7B},
    [GARBAGE_LOW] = {[ELEMENT_SIGNED] = 0x80, [ELEMENT_UNSIGNED] = 0x01, [ELEMENT_FLOAT] = 0xFB},
};

static uint8_t byte_or(uint8_t mild, garbage_kind kind, bool is_spared, element_type type) {
    return kind == GARBAGE_MILD || is_spared ? mild : bytes[kind][element_traits_of(type)->kind];
}

uint8_t garbage_around(const garbage *garbage, size_t buffer, element_type type) {
    return byte_or(MILD_BAND, garbage->kind, garbage->spared_bands >> buffer & 1, type);
}

uint8_t garbage_within(const garbage *garbage, size_t buffer, element_type type) {
    return byte_or(GARBAGE_POISON, garbage->kind, garbage->spared_contents >> buffer & 1, type);
}

uint8_t garbage_on_chip(const garbage *garbage) {
    return byte_or(0, garbage->kind, garbage->spares_chip, ELEMENT_F32);
}
