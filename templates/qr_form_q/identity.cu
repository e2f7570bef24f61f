/* Writes the identity that the reflectors turn into Q. */

namespace qr {

constexpr int IDENTITY_THREADS = 256;
constexpr int IDENTITY_PIECE = 8 * IDENTITY_THREADS;

/* Writes the first `elements` of each matrix, a piece per block. A thread divides once, and steps from there. */
__global__ void __launch_bounds__(IDENTITY_THREADS)
    write_identity(float *q, long long stride, long long elements, int columns) {
    const unsigned pieces = (elements + IDENTITY_PIECE - 1) / IDENTITY_PIECE;
    const long long first = static_cast<long long>(blockIdx.x % pieces) * IDENTITY_PIECE + threadIdx.x;
    q += blockIdx.x / pieces * stride + first;

    /* The diagonal's elements are columns + 1 apart, and end with the last column. */
    const int period = columns + 1;
    const int step = IDENTITY_THREADS % period;
    int phase = first % period;
#pragma unroll
    for (int place = 0; place < IDENTITY_PIECE; place += IDENTITY_THREADS) {
        if (first + place < elements)
            q[place] = phase == 0 && first + place < static_cast<long long>(columns) * columns;
        phase += step - (phase + step >= period ? period : 0);
    }
}

} // namespace qr
