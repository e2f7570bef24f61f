/* Factors a panel that is too tall for the registers within reach, as on a GPU without clusters.
 *
 * The method is panel.cu's, but the panel lives in its columns of Y and streams through the caches once per column: the
 * pass that applies one reflector also sums the products for the next. A lane owns a column, a warp every 32nd row. */
#include "column_sums.cuh"
#include "halves.cuh"
#include "householder.cuh"
#include "problem.cuh"

namespace qr {

class StreamedPanel {
  public:
    static constexpr int WARPS = 32;
    using Sums = ColumnSums<WARPS, 1>;

    __device__ StreamedPanel(Sums::Shared &shared, const Matrix &matrix, const BlockFactors &factors, int first)
        : sums(shared, lane), matrix(matrix), factors(factors), first(first), rows(matrix.n - first),
          y(factors.y_at(first, first) + lane), v(factors.v_at(first, first) + lane * factors.rows),
          h(matrix.h + first * matrix.n + first + lane) {
    }

    __device__ void read() {
        const float *source = matrix.source + first * matrix.n + first + lane;
        float norm = 0;
        for_each_row(source, matrix.n, [&](int, float element) { norm += fabsf(element); });
        scale = ColumnScale(sums.exchange(0, norm).sum);

        for_each_row(source, matrix.n, [&](int row, float element) { keep(row, element * scale.factor(), 0); });
    }

    __device__ void eliminate(int pivot, float *tau) {
        const auto [product, head] = sums.exchange(pivot + 1, share);
        const Reflector reflector =
            make_reflector(__shfl_sync(WHOLE_WARP, head, pivot), __shfl_sync(WHOLE_WARP, product, pivot));
        const ColumnOutput output = column_output(reflector, scale);
        const float weight = reflector.weight(head, product);
        if (threadIdx.x == pivot)
            tau[first + pivot] = reflector.tau();

        share = 0;
        for_each_row(y, factors.width, [&](int row, float element) {
            const float pivot_element = __shfl_sync(WHOLE_WARP, element, pivot);
            const float x = row > pivot ? pivot_element : row == pivot ? reflector.lead : 0;
            if (lane == pivot)
                h[row * matrix.n] = output.element(element, row - pivot);
            keep(row, lane == pivot ? x * reflector.y_factor() : fmaf(-weight, x, element), pivot + 1);
        });
    }

    /* Splits Y where it lies, and makes V from H. */
    __device__ void write_factors() const {
        for_each_row(y, factors.width, [&](int row, float element) {
            const Floats<2> pair = {element * FACTOR_SCALE, __shfl_xor_sync(WHOLE_WARP, element, 1) * FACTOR_SCALE};
            if (lane % 2 == 0)
                store_halves(y - lane + row * factors.width + place_of_halves(lane), pair);
        });

        __syncthreads();
        const auto v_of = [&](int row) {
            return FACTOR_SCALE * (row > lane && row < rows ? h[row * matrix.n] : row == lane);
        };
        for (int row = 2 * warp; row < factors.rows - first; row += 2 * WARPS)
            store_halves(v + place_of_halves(row), Floats<2>{v_of(row), v_of(row + 1)});
    }

  private:
    /* Visits this thread's elements of a column, with several loads in flight. */
    template <typename Visitor>
    __device__ void for_each_row(const float *column, int pitch, Visitor visit) const {
        constexpr int IN_FLIGHT = 8;
        for (int top = warp; top < rows; top += IN_FLIGHT * WARPS) {
            float elements[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                elements[i] = top + i * WARPS < rows ? column[(top + i * WARPS) * pitch] : 0;
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                if (top + i * WARPS < rows)
                    visit(top + i * WARPS, elements[i]);
        }
    }

    /* Stores an element, and gives its share to the exchange for the column `next_pivot`. */
    __device__ void keep(int row, float element, int next_pivot) {
        y[row * factors.width] = element;

        const float x = __shfl_sync(WHOLE_WARP, element, next_pivot);
        if (row > next_pivot)
            share = fmaf(x, element, share);
        else if (row == next_pivot)
            sums.head_row(next_pivot + 1)[lane] = element;
    }

    const int lane = threadIdx.x % WARP_SIZE;
    const int warp = threadIdx.x / WARP_SIZE;
    Sums sums;
    const Matrix matrix;
    const BlockFactors factors;
    const int first;
    const int rows;
    float *const y; /* This lane's column of each, from the panel's first row on. */
    float *const v;
    float *const h;

    ColumnScale scale;
    float share = 0; /* This thread's, of its column's product with the next pivot's tail. */
};

/* One block per matrix, from number `skipped` on, factors the panel at column `first`. */
__global__ void __launch_bounds__(32 * StreamedPanel::WARPS)
    factor_streamed_panel(const float *a, float *h, float *tau, float *scratch, long long skipped, int n,
                          int block_width, int first) {
    __shared__ StreamedPanel::Sums::Shared shared;
    const long long index = skipped + blockIdx.x;
    const BlockFactors factors(scratch, n, block_width, index);
    StreamedPanel panel(shared, Matrix(a, h, n, index, first), factors, first);

    await_previous_kernel();
    factors.clear_above(first, threadIdx.x, blockDim.x);
    panel.read();
    for (int pivot = 0; pivot < PANEL_WIDTH; pivot++)
        panel.eliminate(pivot, tau + index * n);
    panel.write_factors();
}

} // namespace qr
