// Way 1 faults on a pointer that is no multiple of 16.
template <int WAY>
__global__ void add_way(const float *x, float *y, int n) {
    for (int i = 4 * threadIdx.x; blockIdx.x == 0 && i < n; i += 4 * blockDim.x) {
        const float4 in =
            WAY == 1 ? *reinterpret_cast<const float4 *>(x + i) : float4{x[i], x[i + 1], x[i + 2], x[i + 3]};
        y[i] = in.x + WAY;
        y[i + 1] = in.y + WAY;
        y[i + 2] = in.z + WAY;
        y[i + 3] = in.w + WAY;
    }
}
