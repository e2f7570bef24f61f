// What every variant is compared with. It need only be plainly right.
__global__ void saxpy_reference(const float *x, float *y, float alpha, long long n) {
    const long long i = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n) {
        y[i] = alpha * x[i] + y[i];
    }
}
