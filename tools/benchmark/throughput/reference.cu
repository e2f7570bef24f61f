extern "C" __global__ void row_scan_reference(const int *x, int *y, int width) {
    const long long row = static_cast<long long>(blockIdx.x) * width;
    int total = 0;
    for (int i = 0; i < width; i++) {
        total += x[row + i];
        y[row + i] = total;
    }
}
