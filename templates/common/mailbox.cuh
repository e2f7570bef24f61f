/* Passes floats between the blocks of one launch, with no fence, no atomic and no memset.
 *
 * A mailbox is one 64-bit word that holds a value and the number of the run that posted it. Both travel in one store,
 * so a reader that sees this run's number has the value too.
 *
 * The mailboxes start out zeroed. Where each has a single reader, that one clears it again, and every run is number 1.
 * Otherwise every run posts to each of them exactly once. They then all hold the same number between runs, and a block
 * learns the number of its run from a mailbox of its own that it has not yet posted to. */
#pragma once

#include "types.cuh"

struct Message {
    float value;
    u32 run;
};

class Mailbox {
  public:
    /* For the mailbox's owner, before it posts. */
    __device__ u32 current_run() const {
        return peek().run + 1;
    }

    __device__ void post(float value, u32 run) {
        const u64 packed = static_cast<u64>(run) << 32 | __float_as_uint(value);
        asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(&word), "l"(packed) : "memory");
    }

    __device__ Message peek() const {
        u64 packed;
        asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(packed) : "l"(&word) : "memory");
        return {__uint_as_float(static_cast<u32>(packed)), static_cast<u32>(packed >> 32)};
    }

    __device__ void clear() {
        word = 0;
    }

    /* Spares the reader a trip to memory. */
    __device__ void prefetch() const {
        asm volatile("prefetch.global.L2 [%0];" ::"l"(&word));
    }

  private:
    u64 word;
};

/* Waits for the mailboxes first, first + STRIDE, ... below `end`, and adds their values in that order.
 * It polls BATCH of them at a time, for the price of one round trip to L2. */
template <int STRIDE, int BATCH>
__device__ inline double collect(const Mailbox *mailboxes, int first, int end, u32 run) {
    double total = 0;
    for (; first < end; first += BATCH * STRIDE) {
        Message messages[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            messages[i] = {0.0f, first + i * STRIDE < end ? run - 1 : run};

        bool waiting = true;
        while (waiting) {
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                if (messages[i].run != run)
                    messages[i] = mailboxes[first + i * STRIDE].peek();
            }
            waiting = false;
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                waiting |= messages[i].run != run;
        }

#pragma unroll
        for (int i = 0; i < BATCH; i++)
            total += messages[i].value;
    }
    return total;
}
