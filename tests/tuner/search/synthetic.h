/* Invented kernels whose times come from formulas, each with a difficulty that real ones have. */
#ifndef TESTS_TUNER_SEARCH_SYNTHETIC_H
#define TESTS_TUNER_SEARCH_SYNTHETIC_H

#include "tuner/replay/replay.h"

typedef enum {
    SYNTHETIC_TINY,   /* 21 configurations, of every kind of value. */
    SYNTHETIC_TILES,  /* A matrix product: tiles trade reuse against occupancy, and the largest fail. */
    SYNTHETIC_PINNED, /* The fastest algorithm pins six parameters, and has 16 of 65,552 configurations. */
    SYNTHETIC_WIDE,   /* 20 parameters of a few values: a third are idle, the others act in pairs, under 1% of noise. */
    SYNTHETIC_VAST,   /* 10^12 configurations around one optimum. */
    SYNTHETIC_UNINDEXED, /* The same under one constraint on all parameters, so that it can only be sampled. */
} synthetic_kind;

typedef struct {
    family *family;
    space *space;
    known_space known_space;
} synthetic;

synthetic synthetic_create(synthetic_kind kind);
void synthetic_free(synthetic *synthetic);

double synthetic_time(const synthetic *synthetic, const config *config);

/* From "BLOCK=64,ITEMS=2". */
config synthetic_config(const synthetic *synthetic, const char *typed);

#endif
