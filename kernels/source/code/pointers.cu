// The kernel of a `pointers` step: table[i] points i strides into a buffer, and `second` is one stride after `first`.
__global__ void tuner_pointers(char **table, char *first, char *second, long long count) {
    for (long long i = threadIdx.x; i < count; i += blockDim.x) {
        table[i] = first + i * (second - first);
    }
}
