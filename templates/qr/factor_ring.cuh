/* The ring of shared memory through which a block's factors reach the warps of an update.
 *
 * The block's last warp refills a stage as soon as it has finished with it, since its warpgroup goes last. A producer
 * warp would cost the others a third of their registers. */
#pragma once

#include "barrier.cuh"
#include "factors.cuh"

namespace qr {

struct ChunkRange {
    int first;
    int count;
};

/* Its steps bring the chunks of V in `down` from first to last, then, unless `up` is empty, the couplings and the
 * chunks in `up` from last to first. BULK chooses the copy engine of compute capability 9.0. */
template <int WIDTH, int WARPS, int STAGES, bool BULK>
class FactorRing {
    static constexpr int STAGE_FLOATS = CHUNK_ROWS * WIDTH;
    static constexpr int COUPLING_FLOATS = coupling_index(0, WIDTH / PANEL_WIDTH) * SQUARE_FLOATS;

  public:
    static constexpr int COUPLING_STEPS = (COUPLING_FLOATS + STAGE_FLOATS - 1) / STAGE_FLOATS;
    static_assert(COUPLING_STEPS <= STAGES);

    struct alignas(128) Shared {
        float stages[STAGES][STAGE_FLOATS];
        Barrier full[STAGES];
        Barrier empty[STAGES];
    };

    __device__ FactorRing(Shared &shared, const float *factors, ChunkRange down, ChunkRange up)
        : shared(shared), factors(factors), down(down), up(up),
          steps(down.count + (up.count > 0 ? COUPLING_STEPS + up.count : 0)) {
        if (threadIdx.x < STAGES) {
            shared.full[threadIdx.x].open(BULK ? 1 : WARP_SIZE);
            shared.empty[threadIdx.x].open(BULK ? WARPS : WARPS * WARP_SIZE);
        }
        __syncthreads();
    }

    __device__ void start() {
        for (int step = warp; step < min(STAGES, steps); step += WARPS)
            fill(step);
    }

    __device__ float *acquire(unsigned step) {
        shared.full[step % STAGES].await(step / STAGES);
        return shared.stages[step % STAGES];
    }

    struct Couplings {
        float *stages[COUPLING_STEPS];

        __device__ float *at(int i, int j) const {
            const int offset = coupling_index(i, j) * SQUARE_FLOATS;
            return stages[offset / STAGE_FLOATS] + offset % STAGE_FLOATS;
        }
    };

    __device__ Couplings acquire_couplings() {
        Couplings couplings;
#pragma unroll
        for (int step = 0; step < COUPLING_STEPS; step++)
            couplings.stages[step] = acquire(down.count + step);
        return couplings;
    }

    __device__ void release(unsigned step) {
        if (step + STAGES >= steps)
            return;

        __syncwarp();
        if (!BULK || threadIdx.x % WARP_SIZE == 0)
            shared.empty[step % STAGES].arrive();
        if (warp == WARPS - 1) {
            shared.empty[step % STAGES].await(step / STAGES);
            fill(step + STAGES);
        }
    }

  private:
    __device__ void fill(int step) {
        const int turn = step - down.count;
        const bool couplings = turn >= 0 && turn < COUPLING_STEPS;
        const long long chunk = turn < 0 ? down.first + step : up.first + steps - 1 - step;
        const float *source = factors + (couplings ? turn * STAGE_FLOATS : COUPLING_FLOATS + chunk * STAGE_FLOATS);
        const int floats = couplings ? min(STAGE_FLOATS, COUPLING_FLOATS - turn * STAGE_FLOATS) : STAGE_FLOATS;

        float *stage = shared.stages[unsigned(step) % STAGES];
        Barrier &full = shared.full[unsigned(step) % STAGES];
        const int lane = threadIdx.x % WARP_SIZE;
        if constexpr (BULK) {
            if (lane == 0)
                full.arrive_with_bulk_copy(stage, source, floats);
            __syncwarp();
        } else {
            for (int place = 4 * lane; place < floats; place += 4 * WARP_SIZE)
                copy_async_if(true, stage + place, source + place);
            full.arrive_after_copies();
        }
    }

    Shared &shared;
    const float *const factors;
    const ChunkRange down;
    const ChunkRange up;
    const int steps;
    const int warp = warp_index();
};

} // namespace qr
