// What other kernels do to one in real use: they leave things behind on the chip, and they run beside it.

extern __shared__ float dynamic_shared[];

// A block of 1,024 threads takes a whole SM. Being volatile, the loads all come before the stores that follow them,
// so nearly all of a thread's 64 registers hold the pattern at once.
extern "C" __global__ void __launch_bounds__(1024) tuner_poison_chip(u32 pattern, u32 words) {
    volatile u32 *shared = reinterpret_cast<u32 *>(dynamic_shared);
    for (u32 i = threadIdx.x; i < words; i += blockDim.x) {
        shared[i] = pattern;
    }

    constexpr int REGISTERS = 56;
    u32 held[REGISTERS];
#pragma unroll
    for (int i = 0; i < REGISTERS; i++) {
        held[i] = shared[threadIdx.x];
    }
#pragma unroll
    for (int i = 0; i < REGISTERS; i++) {
        shared[threadIdx.x] = held[i];
    }
}

template <int WORDS>
static __device__ void poison_local(u32 pattern, u32 *nowhere) {
    volatile u32 words[WORDS];
#pragma unroll 1
    for (int i = 0; i < WORDS; i++) {
        words[i] = pattern;
    }
    if (nowhere) {
        *nowhere = words[*nowhere];
    }
}

// The first fits in the stack that a context starts with. The second makes the driver reserve more.
extern "C" __global__ void tuner_poison_local(u32 pattern, u32 *nowhere) {
    poison_local<240>(pattern, nowhere);
}

extern "C" __global__ void tuner_poison_more_local(u32 pattern, u32 *nowhere) {
    poison_local<1024>(pattern, nowhere);
}

// Brings an array into L2.
extern "C" __global__ void tuner_touch(const u8 *array, u64 bytes, u8 *nowhere) {
    constexpr u64 SECTOR_BYTES = 32;
    u8 bits = 0;
    for (u64 i = thread_rank() * SECTOR_BYTES; i < bytes; i += thread_count() * SECTOR_BYTES) {
        bits |= *static_cast<const volatile u8 *>(array + i);
    }
    if (nowhere) {
        *nowhere = bits;
    }
}

// Keeps one of each SM's four schedulers busy, so that the warps of a neighbour's block fall out of step.
extern "C" __global__ void tuner_compete(u64 cycles, u32 scheduler, float *nowhere) {
    if ((threadIdx.x / 32 + blockIdx.x) % 4 != scheduler % 4) {
        return;
    }
    float chains[4] = {1, 2, 3, 4};
    for (const long long start = clock64(); u64(clock64() - start) < cycles;) {
#pragma unroll
        for (int i = 0; i < 128; i++) {
            chains[i % 4] = chains[i % 4] * 0.5f + 1;
        }
    }
    if (nowhere) {
        *nowhere = chains[0] + chains[1] + chains[2] + chains[3];
    }
}
