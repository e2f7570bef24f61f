template <typename T, int UNROLL>
__global__ void reverse(const T *x, T *y, float factor, int n) {
    extern __shared__ double room[];
    T *row = reinterpret_cast<T *>(room);
    const long long start = static_cast<long long>(blockIdx.x) * n;

#pragma unroll UNROLL
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        row[n - 1 - i] = x[start + i];
    }
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        y[start + i] = factor * row[i];
    }
}

template <typename T>
__global__ void reverse_reference(const T *x, T *y, float factor, int n) {
    const long long start = static_cast<long long>(blockIdx.x) * n;
    for (int i = 0; i < n; i++) {
        y[start + i] = factor * x[start + n - 1 - i];
    }
}
