// Sets the state of the caches around a sample, and finds out what the GPU can do.

// Reading, unlike writing, leaves L2 clean, so the trial pays for no write-back of ours. The buffer is all zeros.
extern "C" __global__ void tuner_flush_l2(Chunk *flush_buffer, u64 chunks) {
    u64 bits = 0;
    for (u64 i = thread_rank(); i < chunks; i += thread_count()) {
        const Chunk chunk = flush_buffer[i];
        bits |= chunk.low | chunk.high;
    }
    if (bits != 0) {
        flush_buffer->low = bits;
    }
}

// Keeps the stream busy while the host queues the plan behind it.
extern "C" __global__ void tuner_pause(u64 cycles) {
    const long long start = clock64();
    while (u64(clock64() - start) < cycles) {
    }
}

// Independent chains, so that the FP32 units never wait for a result. Each turn is 2 * CHAINS operations.
extern "C" __global__ void tuner_multiply_add(float *sink, int turns, float factor) {
    constexpr int CHAINS = 8;
    float chains[CHAINS];
    for (int i = 0; i < CHAINS; i++) {
        chains[i] = float(threadIdx.x + i);
    }

#pragma unroll 32
    for (int turn = 0; turn < turns; turn++) {
        for (float &chain : chains) {
            chain = chain * factor + 1;
        }
    }

    float total = 0;
    for (const float chain : chains) {
        total += chain;
    }
    if (total < 0) {
        *sink = total;
    }
}

#ifdef __CUDA_ARCH__
static __device__ u64 global_time_ns() {
    u64 now_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    return now_ns;
}
#endif

// The clock jumps only if the GPU turns to another process's work meanwhile.
extern "C" __global__ void tuner_watch_clock(u64 duration_ns, u64 *longest_gap_ns) {
    if (thread_rank() != 0) {
        return;
    }
    const u64 start_ns = global_time_ns();
    u64 longest_ns = 0;
    for (u64 before_ns = start_ns; before_ns - start_ns < duration_ns;) {
        const u64 now_ns = global_time_ns();
        longest_ns = now_ns - before_ns > longest_ns ? now_ns - before_ns : longest_ns;
        before_ns = now_ns;
    }
    *longest_gap_ns = longest_ns;
}
