// Host builds of every kernel that the test driver can run.
#include <utility>

#include "tests/driver/emulation.h"
#include "tests/driver/machine.h"

#include "examples/rank_sum/rank_sum.cu"
#include "kernels/source/code/pointers.cu"
#include "tests/families/borrowed.cu"
#include "tests/families/described.cu"
#include "tests/families/faults.cu"
#include "tests/families/launchers.cu"
#include "tests/families/plumbing.cu"
#include "tests/families/subtle.cu"
#include "tests/families/tutorial_stand_in.cu"
#include "tuner/cli/starter/kernel.cu"
#include "tuner/cli/starter/reference.cu"

#include "tuner/measure/probes/elements.cuh" // The others need it first.

#include "tuner/measure/probes/comparisons.cuh"
#include "tuner/measure/probes/fills.cuh"
#include "tuner/measure/probes/interference.cuh"
#include "tuner/measure/probes/timing.cuh"

template <typename... Parameters, size_t... Position>
static void call(void (*kernel)(Parameters...), void **arguments, std::index_sequence<Position...>) {
    kernel(*static_cast<Parameters *>(arguments[Position])...);
}

template <auto Kernel, typename... Parameters>
static void run(const unsigned grid[3], const unsigned block[3], void **arguments) {
    gridDim = {grid[0], 1, 1};
    blockDim = {block[0], 1, 1};
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) {
            call(Kernel, arguments, std::index_sequence_for<Parameters...>());
        }
    }
}

template <auto Kernel, typename... Parameters>
static host_kernel describe(void (*)(Parameters...), int static_shared_bytes) {
    return {reinterpret_cast<const void *>(Kernel),
            run<Kernel, Parameters...>,
            {sizeof(Parameters)...},
            static_shared_bytes};
}

template <auto Kernel>
static host_kernel host(int static_shared_bytes = 0) {
    return describe<Kernel>(Kernel, static_shared_bytes);
}

float dynamic_shared[1 << 16];

static const host_kernel kernels[] = {
    host<tuner_fill_uniform>(),
    host<tuner_fill_integers>(),
    host<tuner_fill_normal>(),
    host<tuner_stretch>(),
    host<tuner_poison>(),
    host<tuner_mark_unwritten>(),
    host<tuner_measure_magnitudes>(),
    host<tuner_find_address>(),
    host<tuner_poison_chip>(),
    host<tuner_poison_local>(),
    host<tuner_poison_more_local>(),
    host<tuner_touch>(),
    host<tuner_compete>(),
    host<tuner_watch_clock>(),
    host<blend<float>>(),
    host<blend<int>>(),
    host<count_twos>(),
    host<tuner_find_difference>(),
    host<tuner_find_other_byte>(),
    host<tuner_find_error>(),
    host<tuner_find_excess>(),
    host<tuner_flush_l2>(),
    host<tuner_pause>(),
    host<tuner_multiply_add>(),
    host<negate<float>>(),
    host<negate<int>>(),
    host<negate<half>>(),
    host<negate_reference<float>>(),
    host<negate_reference<int>>(),
    host<negate_reference<half>>(),
    host<add_rows<float>>(),
    host<add_rows<double>>(),
    host<negation_residual>(),
    host<double_in_place>(),
    host<through_shared>(16),
    host<a::b::k<half, 2>>(),
    host<mark_ends<int>>(),
    host<mark_ends<long long>>(),
    host<add<1>>(),
    host<add<2>>(),
    host<scale_of>(),
    host<count_runs>(),
    host<filters::weigh>(),
    host<shift>(),
    host<tuner_pointers>(),
    host<run_job>(),
    host<gather_heads>(),
    host<step_bytes>(),
    host<add_slice>(),
    host<smooth>(),
    host<factor_diagonal>(),
    host<solve_panel>(),
    host<update_trailing>(),
    host<saxpy<256, 1>>(),
    host<saxpy_reference>(),
    host<rmsnorm<128>>(),
    host<rmsnorm<256>>(),
    host<rmsnorm<512>>(),
    host<weigh>(),
    host<gather_rows>(),
    host<look_up>(),
    host<scatter>(),
    host<sum_segments>(),
    host<accumulate>(),
};

const host_kernel *host_kernel_at(const void *address) {
    for (const host_kernel &kernel : kernels) {
        if (kernel.address == address) {
            return &kernel;
        }
    }
    return nullptr;
}
