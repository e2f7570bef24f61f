/*
 * What a variant finds in memory that it has no business reading: around its buffers, in its outputs and scratch, and
 * in shared memory, local memory and registers. No one filling shows every such read: fmaxf hides a NaN, and a minimum
 * hides a large number.
 */
#ifndef TUNER_MEASURE_GARBAGE_H
#define TUNER_MEASURE_GARBAGE_H

#include "kernels/model/element.h"

typedef enum {
    GARBAGE_MILD, /* Poisoned outputs and scratch, but next to nothing around them, and zeros on the chip. */
    GARBAGE_NAN,  /* All bits set. */
    GARBAGE_HIGH,
    GARBAGE_LOW,
    GARBAGE_ZEROS,
    GARBAGE_KIND_COUNT
} garbage_kind;
extern const char *const garbage_names[GARBAGE_KIND_COUNT]; /* "large numbers" */

/* {0} is mild everywhere. Sparing places shows which of them a variant reads. */
typedef struct {
    garbage_kind kind;
    uint64_t spared_bands;    /* A bit for each buffer. */
    uint64_t spared_contents; /* Likewise. */
    bool spares_chip;
} garbage;

/* The byte to repeat in each place. */
uint8_t garbage_around(const garbage *garbage, size_t buffer, element_type type);
uint8_t garbage_within(const garbage *garbage, size_t buffer, element_type type);
uint8_t garbage_on_chip(const garbage *garbage);

#define GARBAGE_POISON 0xFF

#endif
