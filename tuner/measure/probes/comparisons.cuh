// Looks for faults. A search lowers *first to the position of each one that it meets.

// `error_bound` in error_bound.h.
struct Line {
    double absolute;
    double relative;

    __device__ double at(double size) const {
        return absolute + relative * size;
    }
};

struct ErrorBound {
    Line stated, least, most;
    double scale, change;
};

// `error_search` in probes.h.
struct ErrorSearch {
    u64 first;
    u64 excess_complement;
    u64 relative_complement;
};

// `magnitudes` in error_bound.h.
struct Magnitudes {
    double squares[2];
    double counts[2];
    double nans;
    double inexact;
};

static __device__ void find_different_byte(const u8 *a, const u8 *b, u64 start, u64 end, u64 stride, u64 *first) {
    for (u64 i = start; i < end; i += stride) {
        if (a[i] != b[i]) {
            atomicMin(first, i);
            return;
        }
    }
}

extern "C" __global__ void tuner_find_difference(const u8 *got, u64 bytes, const u8 *expected, u64 *first) {
    const u64 chunks = reinterpret_cast<u64>(got) % sizeof(Chunk) == 0 ? bytes / sizeof(Chunk) : 0;
    for (u64 i = thread_rank(); i < chunks; i += thread_count()) {
        const Chunk a = reinterpret_cast<const Chunk *>(got)[i];
        const Chunk b = reinterpret_cast<const Chunk *>(expected)[i];
        if (a.low != b.low || a.high != b.high) {
            return find_different_byte(got, expected, i * sizeof(Chunk), bytes, 1, first);
        }
    }
    find_different_byte(got, expected, chunks * sizeof(Chunk) + thread_rank(), bytes, thread_count(), first);
}

// In the bands before and after an array: first[0] and first[1].
extern "C" __global__ void tuner_find_other_byte(const u8 *before, const u8 *after, u64 bytes, u8 pattern, u64 *first) {
    for (u64 i = thread_rank(); i < bytes; i += thread_count()) {
        if (before[i] != pattern) {
            atomicMin(first, i);
        }
        if (after[i] != pattern) {
            atomicMin(first + 1, i);
        }
    }
}

// Of two elements whose bits differ. It is infinite where just one is finite, or just one is NaN.
static __device__ double distance_between(Format format, u64 a_bits, u64 b_bits) {
    if (format.fraction_bits == 0) {
        const u64 a = format.is_signed ? u64(extend_sign(format, a_bits)) ^ 1ULL << 63 : a_bits;
        const u64 b = format.is_signed ? u64(extend_sign(format, b_bits)) ^ 1ULL << 63 : b_bits;
        return double(a > b ? a - b : b - a);
    }
    const double a = decode(format, a_bits);
    const double b = decode(format, b_bits);
    return isnan(a) && isnan(b) ? 0 : isfinite(a) && isfinite(b) ? fabs(a - b) : __uint_as_float(0x7F800000);
}

extern "C" __global__ void tuner_find_error(const void *got, u64 count, const void *expected, const u8 *padding,
                                            Format format, const ErrorBound *bound, ErrorSearch *found) {
    u64 first = ~0ULL;
    double excess = 0;
    double relative = 0;
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        const u64 got_bits = load_bits(got, format, i);
        const u64 expected_bits = load_bits(expected, format, i);
        if (got_bits == expected_bits || (padding && padding[i])) {
            continue;
        }

        const double distance = distance_between(format, got_bits, expected_bits);
        const double right = decode(format, expected_bits);
        const double size = isfinite(right) ? fabs(right) : 0;
        if (distance > fmin(fmax(bound->stated.at(size), bound->least.at(size)), bound->most.at(size))) {
            first = i < first ? i : first;
            excess = fmax(excess, distance - bound->stated.relative * size);
            relative = fmax(relative, distance / (bound->scale + size));
        }
    }

    // Doubles that are not negative order as their bits do.
    if (first != ~0ULL) {
        atomicMin(&found->first, first);
        atomicMin(&found->excess_complement, ~u64(__double_as_longlong(excess)));
        atomicMin(&found->relative_complement, ~u64(__double_as_longlong(relative)));
    }
}

extern "C" __global__ void tuner_find_excess(const void *residuals, u64 count, Format format, double limit,
                                             ErrorSearch *found) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        const double residual = load(residuals, format, i);
        if (!(residual >= 0 && residual <= limit)) {
            atomicMin(&found->first, i);
            atomicMin(&found->excess_complement, ~u64(__double_as_longlong(residual > 0 ? residual : 1e300)));
        }
    }
}

// Of an output that was all ones before one run and all zeros before another: finds what neither run wrote.
extern "C" __global__ void tuner_mark_unwritten(const void *from_ones, const void *from_zeros, u64 count, Format format,
                                                u8 *padding, bool marks, u64 *first) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        if (load_bits(from_ones, format, i) != all_ones(format) || load_bits(from_zeros, format, i) != 0) {
            continue;
        }
        if (marks) {
            padding[i] = 1;
        } else if (!padding || !padding[i]) {
            return void(atomicMin(first, i));
        }
    }
}

// Adds up the squares of the finite elements, those under `large` apart from the others. With `before`, it takes
// the changes from that array instead, where there are any.
extern "C" __global__ void tuner_measure_magnitudes(const void *array, const void *before, u64 count, Format format,
                                                    const u8 *padding, double large, Magnitudes *total) {
    const double exact_below = format.fraction_bits ? double(1ULL << format.fraction_bits) : 0;
    Magnitudes own = {};
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        const double size = fabs(load(array, format, i) - (before ? load(before, format, i) : 0));
        own.nans += isnan(size);
        if (!isfinite(size) || (before && size == 0) || (padding && padding[i])) {
            continue;
        }
        const double square = fmin(size * size, 1e290);
        own.squares[0] += size < large ? square : 0;
        own.squares[1] += size < large ? 0 : square;
        own.counts[0] += size < large;
        own.counts[1] += size >= large;
        own.inexact += size != floor(size) || size >= exact_below;
    }

    const auto add = [](double *sum, double term) { term != 0 ? void(atomicAdd(sum, term)) : void(); };
    for (int i = 0; i < 2; i++) {
        add(&total->squares[i], own.squares[i]);
        add(&total->counts[i], own.counts[i]);
    }
    add(&total->nans, own.nans);
    add(&total->inexact, own.inexact);
}

extern "C" __global__ void tuner_find_address(const u64 *words, u64 count, u64 start, u64 end, u64 *first) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        if (words[i] >= start && words[i] <= end) {
            return void(atomicMin(first, i));
        }
    }
}
