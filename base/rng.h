/* Repeatable random numbers (SplitMix64). Any seed will do: `rng rng = {seed};` */
#ifndef BASE_RNG_H
#define BASE_RNG_H

#include <stdint.h>

typedef struct {
    uint64_t state;
} rng;

static inline uint64_t rng_next(rng *rng) {
    rng->state += 0x9E3779B97F4A7C15U;
    uint64_t bits = rng->state;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

/* In [0, bound). */
static inline uint64_t rng_below(rng *rng, uint64_t bound) {
    return (uint64_t)(((unsigned __int128)rng_next(rng) * bound) >> 64);
}

/* In [0, 1). */
static inline double rng_uniform(rng *rng) {
    return (double)(rng_next(rng) >> 11) * 0x1p-53;
}

#endif
