/* What an exported file has in libtuner's place: it picks an answer, and finds its kernels among those compiled in. */
#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

/* One source, compiled with one set of options. */
struct compiled_unit {
    std::string path;
    std::vector<std::string> options;
    std::map<std::string, const void *> kernels;
    std::map<std::string, tuner_launcher> launchers;
    std::map<std::string, cudaError_t (*)(void **)> variables;
};

template <typename... Parameters>
void tuner_offer_kernel(compiled_unit &unit, const char *name, void (*kernel)(Parameters...)) {
    unit.kernels[name] = reinterpret_cast<const void *>(kernel);
}

void tuner_offer_launcher(compiled_unit &unit, const char *name, const tuner_launcher &launcher) {
    unit.launchers[name] = launcher;
}

void tuner_offer_variable(compiled_unit &unit, const char *name, cudaError_t (*locate)(void **)) {
    unit.variables[name] = locate;
}

struct exported_family {
    const tuner_table *table;
    const plan_spec *spec;
    value ranges;        /* For each dimension, its least and its greatest value. */
    value choices;       /* For each dimension, the list of its named choices, which is empty for an integer. */
    value configs;       /* For each choice of the table, the list of its parameters' values. */
    int world_dimension; /* -1 for a family without ranks. */
    std::vector<compiled_unit> units;
};

using shape_values = std::array<int64_t, SLOT_FIRST_PARAMETER - SLOT_FIRST_DIMENSION>;

/* What a launch function was given. */
struct request {
    shape_values shape;
    std::initializer_list<value> scalars;
    std::initializer_list<const void *> operands;
    cudaStream_t stream;
    void *scratch;
};

/* The status of a call that has just failed, where its error's code does not tell. */
thread_local cudaError_t failed_status;

bool check_runtime(cudaError_t status, error *err) {
    failed_status = status;
    return status == cudaSuccess || error_set(err, ERROR_DEVICE, "%s", cudaGetErrorString(status));
}

template <typename Function>
bool bind_function(const char *name, unsigned version, Function **result) {
    void **address = reinterpret_cast<void **>(result);
#if CUDART_VERSION >= 12050
    return cudaGetDriverEntryPointByVersion(name, address, version, cudaEnableDefault) == cudaSuccess && *result;
#else
    static_cast<void>(version); /* Up to 12.4, no function had a later form. */
    return cudaGetDriverEntryPoint(name, address, cudaEnableDefault) == cudaSuccess && *result;
#endif
}
#define CUDA_BIND(name) &&bind_function(#name, 12000, &bound.name)

/* Through the CUDA runtime, so that the program need not link the driver. NULL if that lacks a function. */
const cuda_driver *driver() {
    static cuda_driver bound;
    static const bool is_bound = [] {
        int version = 0;
        if (cudaDriverGetVersion(&version) == cudaSuccess && version >= 12040) {
            bind_function("cuCtxGetDevResource", 12040, &bound.cuCtxGetDevResource);
        }
        return true CUDA_LAUNCH_FUNCTIONS(CUDA_BIND);
    }();
    return is_bound ? &bound : nullptr;
}

/* A context, with a pool that keeps its scratch between calls, which the default pool does not. */
struct gpu_context {
    CUcontext handle;
    unsigned long long id;
    gpu_model gpu;
    cudaMemPool_t pool;

    /* False once the device has been reset. */
    bool is_alive() const {
        unsigned long long now = 0;
        return driver()->cuCtxGetId(handle, &now) == CUDA_SUCCESS && now == id;
    }
};

bool describe_context(gpu_context *context, error *err) {
    int ordinal = 0;
    cudaDeviceProp card;
    TRY(check_runtime(cudaGetDevice(&ordinal), err));
    TRY(check_runtime(cudaGetDeviceProperties(&card, ordinal), err));
    string_copy(context->gpu.name, sizeof context->gpu.name, card.name);
    context->gpu.compute_capability = 10 * card.major + card.minor;
    context->gpu.sm_count = cuda_context_sm_count(driver(), context->handle, card.multiProcessorCount);
    context->gpu.shared_memory_limit = static_cast<int>(card.sharedMemPerBlockOptin);

    cudaMemPoolProps pool = {};
    pool.allocType = cudaMemAllocationTypePinned;
    pool.location = {cudaMemLocationTypeDevice, ordinal};
    uint64_t kept_bytes = UINT64_MAX;
    TRY(check_runtime(cudaMemPoolCreate(&context->pool, &pool), err));
    return check_runtime(cudaMemPoolSetAttribute(context->pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes), err);
}

bool find_context(CUcontext handle, unsigned long long id, gpu_context *result, error *err) {
    static std::mutex lock;
    static std::map<unsigned long long, gpu_context> contexts;
    const std::lock_guard<std::mutex> held(lock);

    gpu_context &known = contexts.try_emplace(id, gpu_context{handle, id}).first->second;
    TRY(known.pool || describe_context(&known, err));
    *result = known;
    return true;
}

/* One answer of the lookup. It is loaded when a call needs it. */
struct variant {
    const exported_family &family;
    const gpu_context context;
    const int64_t choice;
    std::array<uint16_t, PLAN_MAX_BUFFERS> alignments = {}; /* Bytes that it needs, by buffer. */
    std::vector<value> scalars;
    plan *evaluated = nullptr;
    loaded_plan loaded = {};

    ~variant() {
        if (context.is_alive()) {
            loaded_plan_free(&loaded);
        }
        plan_free(evaluated);
    }

    /* Scalars reach nothing but arguments, so a later plan has the steps and the kernels of the first. */
    bool evaluate(const request &asked, error *err) {
        if (evaluated && values_are_identical(scalars.data(), asked.scalars.begin(), scalars.size())) {
            return true;
        }

        bindings names = {};
        names.slots[SLOT_COMPUTE_CAPABILITY] = value_int(context.gpu.compute_capability);
        names.slots[SLOT_SM_COUNT] = value_int(context.gpu.sm_count);
        names.slots[SLOT_SHARED_MEMORY_LIMIT] = value_int(context.gpu.shared_memory_limit);
        for (size_t i = 0; i < family.ranges.count; i++) {
            const value &choices = family.choices.items[i];
            names.slots[SLOT_FIRST_DIMENSION + i] =
                choices.count > 0 ? choices.items[asked.shape[i]] : value_int(asked.shape[i]);
        }
        const value &config = family.configs.items[choice];
        std::copy_n(config.items, config.count, &names.slots[SLOT_FIRST_PARAMETER]);
        std::copy(asked.scalars.begin(), asked.scalars.end(), &names.slots[SLOT_FIRST_SCALAR]);

        plan *fresh = plan_evaluate(family.spec, &names, err);
        TRY(fresh);
        plan_free(evaluated);
        loaded.plan = evaluated = fresh;
        scalars = asked.scalars;
        return true;
    }

    const compiled_unit *find_unit(const plan_launch *launch, error *err) const {
        const plan_kernel &kernel = evaluated->kernels.items[launch->kernel];
        const std::vector<std::string> options(kernel.options, kernel.options + kernel.option_count);
        for (const compiled_unit &unit : family.units) {
            const bool has_name = unit.kernels.count(kernel.name) || unit.launchers.count(kernel.name);
            if (unit.path == kernel.source->path && unit.options == options && has_name) {
                return &unit;
            }
        }
        error_set(err, ERROR_NOT_FOUND, "this shape needs %s, which is not compiled in; export again with --shape",
                  kernel.name);
        return nullptr;
    }

    static bool find_kernel(void *context, const plan_launch *launch, CUfunction *result, error *err) {
        const variant &self = *static_cast<const variant *>(context);
        const compiled_unit *unit = self.find_unit(launch, err);
        const char *name = self.evaluated->kernels.items[launch->kernel].name;
        return unit && check_runtime(cudaGetFuncBySymbol(result, unit->kernels.at(name)), err);
    }

    static bool find_variable(void *context, const plan_launch *launch, const plan_constant *constant,
                              CUdeviceptr *result, error *err) {
        const compiled_unit *unit = static_cast<const variant *>(context)->find_unit(launch, err);
        void *address = nullptr;
        TRY(unit && check_runtime(unit->variables.at(constant->variable)(&address), err));
        *result = reinterpret_cast<CUdeviceptr>(address);
        return true;
    }

    static bool find_launcher(void *context, const plan_launch *call, const tuner_launcher **result, error *err) {
        const variant &self = *static_cast<const variant *>(context);
        const compiled_unit *unit = self.find_unit(call, err);
        TRY(unit);
        *result = &unit->launchers.at(self.evaluated->kernels.items[call->kernel].name);
        return true;
    }

    bool load(const request &asked, error *err) {
        TRY(evaluate(asked, err));
        if (loaded.steps) {
            return true;
        }

        static std::mutex opting_in; /* A kernel's limit on shared memory is read, and then raised. */
        const std::lock_guard<std::mutex> held(opting_in);
        const plan_code code = {this, find_kernel, find_variable, find_launcher};
        if (loaded_plan_create(driver(), &context.gpu, evaluated, code, &loaded, err)) {
            return true;
        }
        loaded_plan_free(&loaded);
        loaded = {};
        return false;
    }

    /* Without the caller's scratch, it borrows some in the stream's order. */
    bool enqueue(CUdeviceptr *buffers, cudaStream_t stream, void *scratch, error *err) const {
        void *borrowed = nullptr;
        if (!scratch && evaluated->scratch_bytes > 0) {
            TRY(check_runtime(cudaMallocFromPoolAsync(&borrowed, evaluated->scratch_bytes, context.pool, stream), err));
        }
        scratch_place(evaluated, reinterpret_cast<CUdeviceptr>(borrowed ? borrowed : scratch), buffers);

        const bool must_clear = borrowed && evaluated->zeroed_bytes > 0;
        const bool ok =
            (!must_clear || check_runtime(cudaMemsetAsync(borrowed, 0, evaluated->zeroed_bytes, stream), err)) &&
            loaded_plan_enqueue(&loaded, buffers, stream, err);
        if (borrowed) {
            cudaFreeAsync(borrowed, stream);
        }
        return ok;
    }
};

/* The answers at one shape, in the lookup's order, as far as calls have needed them. */
struct shape_variants {
    const exported_family &family;
    const gpu_context context;
    const shape_values shape;
    std::vector<std::unique_ptr<variant>> answers;
    size_t best = 0; /* The first that can launch. */

    /* An answer whose alignments were never tested may well load vectors as the ones before it do. */
    bool add_answer() {
        tuner_needs needs = {};
        for (const auto &earlier : answers) {
            tuner_refuse(&needs, earlier->choice);
        }
        const gpu_model &card = context.gpu;
        const tuner_gpu gpu = {card.name, card.compute_capability, card.sm_count, card.shared_memory_limit};
        tuner_search found;
        TRY(tuner_find(family.table, &gpu, shape.data(), &needs, &found) != TUNER_MATCH_NONE);

        std::unique_ptr<variant> added(new variant{family, context, found.choice});
        for (size_t i = 0; i < family.table->buffer_count; i++) {
            added->alignments[i] = static_cast<uint16_t>(found.alignments[i]);
            for (size_t j = 0; j < answers.size() && !tuner_alignments_are_tested(found.alignments); j++) {
                added->alignments[i] = std::max(added->alignments[i], answers[j]->alignments[i]);
            }
        }
        answers.push_back(std::move(added));
        return true;
    }

    variant *at(size_t position) {
        return position < answers.size() || add_answer() ? answers[position].get() : nullptr;
    }

    /* When no answer can launch, the error is that of the first. */
    bool load_best(const request &asked, error *err) {
        if (!at(best)) {
            return error_set(err, ERROR_INVALID, "no configuration is legal for this shape on this GPU");
        }
        error later;
        error *why = err;
        for (size_t i = best; at(i); i++, why = &later) {
            if (at(i)->load(asked, why)) {
                best = i;
                return true;
            }
            TRY(why != err || why->code == ERROR_LIMIT);
        }
        return false;
    }

    /* A launch that the driver declines has touched no buffer. When every answer declines, the error is the best's. */
    bool enqueue(const request &asked, CUdeviceptr *buffers, error *err) {
        const plan *layout = at(best)->evaluated;
        error later;
        error *why = err;
        for (size_t i = best; at(i); i++, why = &later) {
            variant &answer = *at(i);
            if (!operands_check_alignments(layout, answer.alignments.data(), buffers, why) ||
                !answer.load(asked, why)) {
                continue;
            }
            if (answer.enqueue(buffers, asked.stream, i == best ? asked.scratch : nullptr, why)) {
                return true;
            }
            if (why->code != ERROR_LIMIT || !plan_is_one_launch(answer.evaluated)) {
                *err = *why;
                return false;
            }
        }
        return false;
    }
};

/*
 * Each thread keeps the plans of the shapes that it has used, so that launching takes no lock. A stream that is being
 * captured has its own, since a lane stays in a capture until that ends.
 */
shape_variants *variants_for(const exported_family &family, const request &asked, error *err) {
    constexpr size_t most_shapes = 1024;
    using key = std::tuple<cudaStream_t, unsigned long long, const exported_family *, shape_values>;
    thread_local std::map<key, shape_variants> shapes;

    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    CUcontext handle = nullptr;
    unsigned long long id = 0;
    TRY_OR(check_runtime(cudaStreamIsCapturing(asked.stream, &capture), err), return nullptr);
    TRY_OR(driver() || error_set(err, ERROR_DEVICE, "the NVIDIA driver is too old"), return nullptr);
    TRY_OR(CUDA(driver(), err, cuCtxGetCurrent, &handle), return nullptr);
    TRY_OR(CUDA(driver(), err, cuCtxGetId, handle, &id), return nullptr);

    key wanted = {capture == cudaStreamCaptureStatusNone ? nullptr : asked.stream, id, &family, asked.shape};
    if (const auto found = shapes.find(wanted); found != shapes.end()) {
        return &found->second;
    }

    while (shapes.size() >= most_shapes && !std::get<cudaStream_t>(shapes.begin()->first)) {
        shapes.erase(shapes.begin());
    }
    gpu_context context;
    TRY_OR(find_context(handle, id, &context, err), return nullptr);
    return &shapes.try_emplace(std::move(wanted), shape_variants{family, context, asked.shape}).first->second;
}

/* With `scratch_bytes`, it only tells those. */
bool dispatch(const exported_family &family, const request &asked, size_t *scratch_bytes, error *err) {
    for (size_t i = 0; i < family.ranges.count; i++) {
        const value &range = family.ranges.items[i];
        if (asked.shape[i] < range.items[0].integer || asked.shape[i] > range.items[1].integer) {
            return error_set(err, ERROR_INVALID, "no configuration is legal: dimension %zu is out of range", i + 1);
        }
    }
    if (family.world_dimension >= 0 && asked.shape[static_cast<size_t>(family.world_dimension)] != 1) {
        return error_set(err, ERROR_INVALID, "an exported file runs on one rank; libtuner runs on several");
    }

    shape_variants *variants = variants_for(family, asked, err);
    TRY(variants && variants->load_best(asked, err));
    const plan *best = variants->at(variants->best)->evaluated;
    if (scratch_bytes) {
        *scratch_bytes = best->scratch_bytes;
        return true;
    }

    CUdeviceptr buffers[PLAN_MAX_BUFFERS];
    TRY(operands_place(best, const_cast<void *const *>(asked.operands.begin()), asked.operands.size(), buffers, err));
    TRY(scratch_check(asked.scratch, err));
    return variants->enqueue(asked, buffers, err);
}

/* A first call loads and allocates, which must not break a capture. No exception leaves it. */
cudaError_t call(const exported_family &(*family)(), const request &asked, size_t *scratch_bytes) {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    failed_status = cudaSuccess;
    error err;
    bool ok = false;
    try {
        ok = dispatch(family(), asked, scratch_bytes, &err);
    } catch (const std::exception &failure) {
        error_set(&err, ERROR_SYSTEM, "%s", failure.what());
    }
    cudaThreadExchangeStreamCaptureMode(&mode);
    if (ok) {
        return cudaSuccess;
    }

    string_copy(tuner_failure_text(), TUNER_FAILURE_BYTES, err.message);
    switch (err.code) {
    case ERROR_INVALID:
        return cudaErrorInvalidValue;
    case ERROR_NOT_FOUND:
        return cudaErrorInvalidDeviceFunction;
    case ERROR_LIMIT:
        return cudaErrorInvalidConfiguration;
    default:
        return failed_status != cudaSuccess ? failed_status : cudaErrorUnknown;
    }
}
