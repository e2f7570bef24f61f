// The kernel to tune. BLOCK and ITEMS are the parameters of family.json.
template <int BLOCK, int ITEMS>
__global__ void saxpy(const float *__restrict__ x, float *__restrict__ y, float alpha, long long n) {
    const long long first = static_cast<long long>(blockIdx.x) * BLOCK * ITEMS + threadIdx.x;
    for (int item = 0; item < ITEMS; item++) {
        const long long i = first + item * BLOCK;
        if (i < n) {
            y[i] = alpha * x[i] + y[i];
        }
    }
}
