// A blocked Cholesky factorisation, A = L * L^T, of one symmetric positive definite matrix in row-major order. L
// replaces the lower triangle. For each panel of NB columns, the host loop factors the diagonal block, solves for the
// rows below it, and takes their products from the rest of the matrix.
//
// A wider panel means fewer launches and fewer passes over memory, but more of the work in the two serial kernels.
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int NB = 32;        // Columns in a panel.
constexpr int TILE_COLS = 32; // Rows and columns that one block updates.

// One thread for each row of the block that starts at (k, k).
__global__ void factor_diagonal(float *a, int n, int k) {
    __shared__ float block[NB][NB + 1];
    const int size = min(NB, n - k);
    const int row = threadIdx.x;
    float *corner = a + static_cast<size_t>(k) * n + k;
    for (int r = row; r < size; r++) {
        block[r][row] = corner[static_cast<size_t>(r) * n + row];
    }
    __syncthreads();

    for (int j = 0; j < size; j++) {
        const float pivot = sqrtf(block[j][j]);
        __syncthreads();
        if (row >= j && row < size) {
            block[row][j] = row == j ? pivot : block[row][j] / pivot;
        }
        __syncthreads();
        for (int c = j + 1; c <= row && row < size; c++) {
            block[row][c] -= block[row][j] * block[c][j];
        }
        __syncthreads();
    }

    for (int r = row; r < size; r++) {
        corner[static_cast<size_t>(r) * n + row] = block[r][row];
    }
}

// One thread for each row below the diagonal block, which it holds in registers.
__global__ void solve_panel(float *a, int n, int k) {
    __shared__ float diagonal[NB][NB];
    for (int i = threadIdx.x; i < NB * NB; i += TILE_COLS) {
        diagonal[i / NB][i % NB] = a[static_cast<size_t>(k + i / NB) * n + k + i % NB];
    }
    __syncthreads();

    const int row = k + NB + blockIdx.x * TILE_COLS + threadIdx.x;
    if (row >= n) {
        return;
    }
    float *own = a + static_cast<size_t>(row) * n + k;
    float solved[NB];
#pragma unroll
    for (int j = 0; j < NB; j++) {
        float rest = own[j];
#pragma unroll
        for (int c = 0; c < j; c++) {
            rest -= solved[c] * diagonal[j][c];
        }
        solved[j] = rest / diagonal[j][j];
    }
#pragma unroll
    for (int j = 0; j < NB; j++) {
        own[j] = solved[j];
    }
}

// One block for each tile on or below the diagonal, and one thread for 4 x 4 of its elements.
__global__ void update_trailing(float *a, int n, int k) {
    constexpr int side = TILE_COLS / 4;
    __shared__ float left[NB][TILE_COLS + 1];
    __shared__ float right[NB][TILE_COLS + 1];
    const int first_row = k + NB + blockIdx.y * TILE_COLS;
    const int first_col = k + NB + blockIdx.x * TILE_COLS;
    if (first_col > first_row) {
        return;
    }

    for (int i = threadIdx.y * side + threadIdx.x; i < NB * TILE_COLS; i += side * side) {
        const int r = i / NB;
        const int j = i % NB;
        left[j][r] = first_row + r < n ? a[static_cast<size_t>(first_row + r) * n + k + j] : 0;
        right[j][r] = first_col + r < n ? a[static_cast<size_t>(first_col + r) * n + k + j] : 0;
    }
    __syncthreads();

    float sums[4][4] = {};
    for (int j = 0; j < NB; j++) {
        for (int y = 0; y < 4; y++) {
            for (int x = 0; x < 4; x++) {
                sums[y][x] += left[j][threadIdx.y + y * side] * right[j][threadIdx.x + x * side];
            }
        }
    }

    for (int y = 0; y < 4; y++) {
        for (int x = 0; x < 4; x++) {
            const int row = first_row + threadIdx.y + y * side;
            const int col = first_col + threadIdx.x + x * side;
            if (row < n && col <= row) {
                a[static_cast<size_t>(row) * n + col] -= sums[y][x];
            }
        }
    }
}

void cholesky(float *a, int n, cudaStream_t stream) {
    for (int k = 0; k < n; k += NB) {
        factor_diagonal<<<1, NB, 0, stream>>>(a, n, k);
        const int tiles = (n - k - NB + TILE_COLS - 1) / TILE_COLS;
        if (tiles > 0) {
            solve_panel<<<tiles, TILE_COLS, 0, stream>>>(a, n, k);
            update_trailing<<<dim3(tiles, tiles), dim3(TILE_COLS / 4, TILE_COLS / 4), 0, stream>>>(a, n, k);
        }
    }
}

// The factor of min(row, col) + 1 is all ones.
int main() {
    const int n = 1000;
    std::vector<float> host(n * n);
    for (int i = 0; i < n * n; i++) {
        host[i] = static_cast<float>(min(i / n, i % n) + 1);
    }

    float *a = nullptr;
    cudaMalloc(&a, host.size() * sizeof(float));
    cudaMemcpy(a, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice);
    cholesky(a, n, nullptr);
    const cudaError_t status = cudaMemcpy(host.data(), a, host.size() * sizeof(float), cudaMemcpyDeviceToHost);

    int wrong = 0;
    for (int i = 0; i < n * n; i++) {
        wrong += i % n <= i / n && !(std::fabs(host[i] - 1) < 1e-4f);
    }
    printf("%s, %d wrong\n", cudaGetErrorString(status), wrong);
    return status != cudaSuccess || wrong > 0;
}
