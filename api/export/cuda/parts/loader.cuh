/* Fits a plan to the kernels that are compiled in, and to the current GPU. */
#ifndef TUNER_LOADER_1
#define TUNER_LOADER_1

#include <mutex>

namespace tuner_standalone_1 {

inline void check(cudaError_t status) {
    if (status != cudaSuccess) {
        throw Refusal{cudaGetErrorString(status), status};
    }
}

/* One source, compiled with one set of macros. */
struct Unit {
    std::string source;
    List macros;
    std::map<std::string, const void *> kernels;
    std::map<std::string, cudaError_t (*)(void **)> variables;
};

template <typename... Parameters>
void tuner_offer_kernel(Unit &unit, const char *name, void (*kernel)(Parameters...)) {
    unit.kernels[plain(name)] = reinterpret_cast<const void *>(kernel);
}

inline void tuner_offer_variable(Unit &unit, const char *name, cudaError_t (*locate)(void **)) {
    unit.variables[name] = locate;
}

struct Family {
    bool (*choose)(const tuner_gpu &gpu, const int64_t *shape, Slots &slots); /* Binds the shape and its winner. */
    void (*build)(Plan &plan);
    size_t first_scalar_slot;
    std::vector<Unit> units;
};

struct Device {
    cudaDeviceProp properties;
    tuner_gpu gpu;
    int highest_priority;
    cudaMemPool_t pool; /* It keeps its memory between calls, which the default pool does not. */
};

inline const Device &device_at(int ordinal) {
    static std::mutex lock;
    static std::map<int, Device> devices;
    const std::lock_guard<std::mutex> held(lock);
    Device &device = devices[ordinal];
    if (device.pool) {
        return device;
    }

    const cudaDeviceProp &card = device.properties;
    check(cudaGetDeviceProperties(&device.properties, ordinal));
    check(cudaDeviceGetStreamPriorityRange(nullptr, &device.highest_priority));
    device.gpu = {card.name, 10 * card.major + card.minor, card.multiProcessorCount,
                  static_cast<int>(card.sharedMemPerBlockOptin)};

    cudaMemPoolProps pool = {};
    pool.allocType = cudaMemAllocationTypePinned;
    pool.location = {cudaMemLocationTypeDevice, ordinal};
    uint64_t kept_bytes = UINT64_MAX;
    check(cudaMemPoolCreate(&device.pool, &pool));
    check(cudaMemPoolSetAttribute(device.pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
    return device;
}

inline int64_t volume(const Extents &sizes) {
    return integer(multiply(multiply(number(sizes[0]), number(sizes[1])), number(sizes[2])));
}

inline dim3 dimensions(const Extents &sizes) {
    const auto extent = [&](size_t i) { return static_cast<unsigned>(integer(number(sizes[i]), 1, INT32_MAX)); };
    return {extent(0), extent(1), extent(2)};
}

/* What only loading tells about a step. */
struct Launch {
    const void *kernel = nullptr;
    dim3 grid, block;
    size_t shared_bytes = 0;
    std::vector<cudaLaunchAttribute> attributes;
    std::vector<void *> variables;

    cudaLaunchAttributeValue &attribute(cudaLaunchAttributeID id) {
        attributes.emplace_back().id = id;
        return attributes.back().val;
    }
    cudaLaunchConfig_t on(cudaStream_t stream) {
        return {grid, block, shared_bytes, stream, attributes.data(), static_cast<unsigned>(attributes.size())};
    }
};

inline const Unit &unit_of(const Family &family, const Plan &plan, const Step &step) {
    for (const Unit &unit : family.units) {
        if (unit.source == step.source && same(list(unit.macros), list(plan.macros)) &&
            unit.kernels.count(plain(step.kernel))) {
            return unit;
        }
    }
    throw Refusal{"this shape needs " + step.kernel + ", which is not compiled in; export again with --shape",
                  cudaErrorInvalidDeviceFunction};
}

/* Beyond 48 KiB of shared memory, and beyond 8 blocks a cluster, a kernel must opt in. */
inline void opt_in(const void *kernel, const Step &step) {
    static std::mutex lock;
    const std::lock_guard<std::mutex> held(lock);
    cudaFuncAttributes allowed;
    check(cudaFuncGetAttributes(&allowed, kernel));
    if (step.shared_bytes > allowed.maxDynamicSharedSizeBytes) {
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(step.shared_bytes)));
    }
    if (volume(step.cluster) > 8) {
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    }
}

inline int64_t resident_blocks(const Device &device, const Step &step, Launch launch) {
    int count = 0;
    if (volume(step.cluster) == 1) {
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, launch.kernel, static_cast<int>(volume(step.block)),
                                                            launch.shared_bytes));
        return int64_t(count) * device.gpu.sm_count;
    }
    launch.grid = dimensions(step.cluster);
    const cudaLaunchConfig_t config = launch.on(nullptr);
    check(cudaOccupancyMaxActiveClusters(&count, launch.kernel, &config));
    return count * volume(step.cluster);
}

inline Launch load(const Device &device, const Unit &unit, const Step &step, bool follows_kernel) {
    Launch launch;
    launch.kernel = unit.kernels.at(plain(step.kernel));
    launch.block = dimensions(step.block);
    launch.shared_bytes = static_cast<size_t>(step.shared_bytes);
    opt_in(launch.kernel, step);
    for (const Constant &constant : step.constants) {
        check(unit.variables.at(constant.variable)(&launch.variables.emplace_back()));
    }
    if (volume(step.cluster) > 1) {
        const dim3 cluster = dimensions(step.cluster);
        launch.attribute(cudaLaunchAttributeClusterDimension).clusterDim = {cluster.x, cluster.y, cluster.z};
    }

    Extents grid = step.grid;
    if (step.persistent) {
        const int64_t widest = resident_blocks(device, step, launch) / grid[1] / grid[2];
        grid[0] = std::min(grid[0], widest / step.cluster[0] * step.cluster[0]);
    }
    launch.grid = dimensions(grid);

    if (step.cooperative) {
        launch.attribute(cudaLaunchAttributeCooperative).cooperative = 1;
    }
    if (step.early && follows_kernel && step.constants.empty() && device.gpu.compute_capability >= 90) {
        launch.attribute(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed = 1;
    }
    if (step.urgent) {
        launch.attribute(cudaLaunchAttributePriority).priority = device.highest_priority;
    }
    return launch;
}

struct Loaded {
    const Device *device = nullptr;
    List scalars;
    Plan plan;
    std::vector<Launch> launches; /* One per step. */
    std::array<bool, LANES> uses_lane = {};

    /* Scratch is one block, with the buffers that start out zeroed at its front. */
    std::map<size_t, size_t> scratch_offsets;
    size_t scratch_bytes = 0;
    size_t zeroed_bytes = 0;

    void place_scratch(Role role) {
        for (size_t i = 0; i < plan.buffers.size(); i++) {
            if (plan.buffers[i].role == role) {
                scratch_offsets[i] = scratch_bytes;
                scratch_bytes += (plan.buffers[i].bytes + 255) / 256 * 256;
            }
        }
    }
};

inline Loaded load(const Family &family, const Device &device, const int64_t *shape, const List &scalars) {
    Loaded loaded;
    loaded.device = &device;
    loaded.scalars = scalars;
    Plan &plan = loaded.plan;
    require(family.choose(device.gpu, shape, plan.slots), "no configuration is legal for this shape on this GPU");
    std::copy(scalars.begin(), scalars.end(), &plan.slots[family.first_scalar_slot]);
    family.build(plan);

    std::array<bool, LANES> after_kernel = {};
    for (const Step &step : plan.steps) {
        const bool is_launch = step.kind == Step::LAUNCH;
        loaded.launches.push_back(is_launch ? load(device, unit_of(family, plan, step), step, after_kernel[step.lane])
                                            : Launch());
        after_kernel[step.lane] = is_launch;
        loaded.uses_lane[step.lane] = true;
    }

    loaded.place_scratch(Role::zeroed_scratch);
    loaded.zeroed_bytes = loaded.scratch_bytes;
    loaded.place_scratch(Role::scratch);
    return loaded;
}

/* Each thread keeps the plans of the shapes that it has used, so that launching takes no lock. */
inline Loaded &loaded_for(const Family &family, int ordinal, std::vector<int64_t> shape, const List &scalars) {
    thread_local std::map<std::pair<const Family *, std::vector<int64_t>>, Loaded> plans;
    shape.push_back(ordinal);
    Loaded &known = plans[{&family, shape}];

    const auto identical = [](const Value &a, const Value &b) {
        return a.scalar.integer == b.scalar.integer && memcmp(&a.scalar.real, &b.scalar.real, sizeof(double)) == 0;
    };
    if (!known.device || !std::equal(scalars.begin(), scalars.end(), known.scalars.begin(), identical)) {
        known = load(family, device_at(ordinal), shape.data(), scalars);
    }
    return known;
}

} // namespace tuner_standalone_1

#endif
