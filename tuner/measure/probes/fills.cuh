// Makes inputs, and spoils outputs.

// In [0, 1): the draw at this position of the seed's SplitMix64 sequence.
static __device__ double uniform(u64 seed, u64 position) {
    u64 bits = seed + (position + 1) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
    return double((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

extern "C" __global__ void tuner_fill_uniform(void *array, u64 count, Format format, double low, double high,
                                              u64 seed) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        store(array, format, i, low + (high - low) * uniform(seed, i));
    }
}

extern "C" __global__ void tuner_fill_integers(void *array, u64 count, Format format, double low, double high,
                                               u64 seed) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        store(array, format, i, low + floor((high - low + 1) * uniform(seed, i)));
    }
}

extern "C" __global__ void tuner_fill_normal(void *array, u64 count, Format format, double mean, double deviation,
                                             u64 seed) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        const double radius = sqrt(-2 * log(1 - uniform(seed, 2 * i)));
        store(array, format, i, mean + deviation * radius * cospi(2 * uniform(seed, 2 * i + 1)));
    }
}

// Moves every element to `factor` times its distance from the centre: with `folds`, on the side that its sign says.
extern "C" __global__ void tuner_stretch(void *array, u64 count, Format format, double centre, double factor,
                                         bool folds) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        const double distance = load(array, format, i) - centre;
        if (isfinite(distance)) {
            store(array, format, i, centre + factor * (folds ? fabs(distance) : distance));
        }
    }
}

// Makes every element wrong: NaN, or where that is no wrong answer, the complement of the right one.
extern "C" __global__ void tuner_poison(void *array, u64 count, Format format, const void *expected) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        const u64 right = load_bits(expected, format, i);
        store_bits(array, format, i, format.fraction_bits == 0 || isnan(decode(format, right)) ? ~right : ~0ULL);
    }
}
