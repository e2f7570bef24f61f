// y[i] = scale * (max(x[i - 1], x[i], x[i + 1]) + x[i] * w[i % 64]), with the flaws that one plain run does not show.
// The flaw is a run-time argument, so one binary serves all.
#include "common.cuh"

enum class Flaw {
    none,
    reads_past,
    reads_before,
    reads_far,
    reads_scratch,
    reads_output,
    reads_shared,
    keeps_peak,
    keeps_first,
    wrong_weight,
    rarely_wrong,
    drops_tail,
    wrong_when_large,
    wrong_when_small,
    needs_alignment,
    needs_alignment_when_round,
    rounds_otherwise,
    doubles,
    off_by_one,
    nan_at_77,
    skips_77,
    writes_past_when_ragged,
    reads_past_when_ragged,
};

extern __shared__ float dynamic_shared[];

// The test driver keeps it from one loading to the next, so `runs` says when to forget it.
__device__ float first_seen;

template <typename T>
__device__ T larger(T a, T b) {
    return b > a ? b : a; // Like fmaxf, it drops a NaN in b.
}

// `state` is zeroed scratch: the number of runs, then the largest x[77] so far.
template <typename T>
__global__ void blend(const T *x, const T *w, T *y, T *spare, float *state, long long n, int flaw_number, float scale) {
    const Flaw flaw = Flaw(flaw_number);
    const long long i = global_rank();
    spend_us(flaw == Flaw::none ? 60 : flaw == Flaw::wrong_when_small ? 30 : 10);
    if (i >= (flaw == Flaw::drops_tail ? n / 4 * 4 : n) || (flaw == Flaw::skips_77 && i == 77)) {
        return;
    }
    if (flaw == Flaw::needs_alignment || (flaw == Flaw::needs_alignment_when_round && n % 4 == 0)) {
        x = reinterpret_cast<const T *>(reinterpret_cast<unsigned long long>(x) / 16 * 16);
    }

    T peak = x[i];
    peak = i > 0 || flaw == Flaw::reads_before ? larger(peak, x[i - 1]) : peak;
    const bool overreads = flaw == Flaw::reads_past || (flaw == Flaw::reads_past_when_ragged && n % 8 != 0);
    peak = i + 1 < n || overreads ? larger(peak, x[i + 1]) : peak;
    peak = flaw == Flaw::reads_scratch ? larger(peak, *spare) : peak;
    peak = flaw == Flaw::reads_output ? larger(peak, y[i]) : peak;
    peak = flaw == Flaw::reads_shared ? larger(peak, reinterpret_cast<volatile T *>(dynamic_shared)[2000]) : peak;
    if (flaw == Flaw::reads_far && i == 0) {
        *spare = x[n + 2000];
    }

    if (flaw == Flaw::writes_past_when_ragged && i == 0 && n % 8 != 0) {
        y[n] = 0;
    }

    T own = x[i];
    if (i == 77) {
        const int runs = int(state[0]++);
        first_seen = runs == 0 && flaw == Flaw::keeps_first ? own : first_seen;
        state[1] = larger(state[1], float(own));
        own = flaw == Flaw::keeps_first ? T(first_seen) : flaw == Flaw::keeps_peak ? T(state[1]) : own;
        own += flaw == Flaw::rarely_wrong && runs == 400 ? 1000 : 0;
    }

    const T result = T(scale * (peak + own * w[flaw == Flaw::wrong_weight ? i % 32 : i % 64]));
    const bool is_off = (flaw == Flaw::wrong_when_large && i == 5000) || (flaw == Flaw::wrong_when_small && n < 20);
    y[i] = is_off || flaw == Flaw::doubles      ? 2 * result
           : flaw == Flaw::rounds_otherwise     ? T(result * 1.00001f)
           : flaw == Flaw::off_by_one           ? result + 1
           : flaw == Flaw::nan_at_77 && i == 77 ? T(__uint_as_float(0x7FC00000))
                                                : result;
}

// How many of 256 elements are multiples of 2. Past a width of 8, it looks at only half of them.
extern "C" __global__ void count_twos(const int *x, int *count, int width) {
    *count = 0;
    for (int i = 0; i < (width > 8 ? 128 : 256); i++) {
        *count += x[i] % 2 == 0;
    }
}
