/* Queues a loaded plan on a stream. */
#ifndef TUNER_LAUNCHER_1
#define TUNER_LAUNCHER_1

#include <cuda.h>

#include <memory>

namespace tuner_standalone_1 {

/* Hosts and GPUs are little-endian, so a narrower integer is the start of `integer`. */
union Storage {
    char *pointer;
    int64_t integer;
    __half_raw f16;
    __nv_bfloat16_raw bf16;
    float f32;
    double f64;
    CUtensorMap tensor_map;
};

inline CUtensorMapDataType tensor_type(Element element) {
    switch (element.size) {
    case 1:
        return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    case 2:
        return element.is_integer()  ? CU_TENSOR_MAP_DATA_TYPE_UINT16
               : element.kind == 'f' ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16
                                     : CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case 4:
        return element.kind == 'f'   ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32
               : element.kind == 'i' ? CU_TENSOR_MAP_DATA_TYPE_INT32
                                     : CU_TENSOR_MAP_DATA_TYPE_UINT32;
    default:
        return element.kind == 'f'   ? CU_TENSOR_MAP_DATA_TYPE_FLOAT64
               : element.kind == 'i' ? CU_TENSOR_MAP_DATA_TYPE_INT64
                                     : CU_TENSOR_MAP_DATA_TYPE_UINT64;
    }
}

inline void encode_tensor(const Argument &tensor, Element element, void *base, CUtensorMap *result) {
    static void *const encoder = [] {
        void *found = nullptr;
        check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault));
        require(found != nullptr, "the driver has no tensor maps");
        return found;
    }();

    const std::vector<cuuint64_t> sizes(tensor.extents.begin(), tensor.extents.end());
    const std::vector<cuuint32_t> box(tensor.box.begin(), tensor.box.end()), steps(box.size(), 1);
    std::vector<cuuint64_t> stride_bytes(sizes.size());
    for (size_t i = 0; i < tensor.strides.size(); i++) {
        stride_bytes[i] = static_cast<cuuint64_t>(tensor.strides[i]) * element.size;
    }
    const auto swizzle = static_cast<CUtensorMapSwizzle>(std::min<int64_t>(tensor.swizzle / 32, 3));

    require(reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encoder)(
                result, tensor_type(element), static_cast<cuuint32_t>(sizes.size()), base, sizes.data(),
                stride_bytes.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS,
            "the driver refuses a tensor map of the plan");
}

inline void encode_scalar(const Argument &given, Storage &result) {
    if (given.element.is_integer()) {
        result.integer = given.scalar.integer;
    } else if (given.element.size == 8) {
        result.f64 = given.scalar.real;
    } else if (given.element.size == 4) {
        result.f32 = static_cast<float>(given.scalar.real);
    } else if (given.element.kind == 'f') {
        result.f16 = __double2half(given.scalar.real);
    } else {
        result.bf16 = __double2bfloat16(given.scalar.real);
    }
}

/* The streams and events of a thread's plans. Captures have their own, since a lane stays in one until it ends. */
class Lanes {
  public:
    static Lanes &beside(int ordinal, cudaStream_t caller) {
        thread_local std::map<std::pair<int, cudaStream_t>, Lanes> all;
        cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
        check(cudaStreamIsCapturing(caller, &status));
        return all[{ordinal, status == cudaStreamCaptureStatusNone ? nullptr : caller}];
    }

    cudaStream_t stream(size_t lane) {
        if (!streams[lane]) {
            cudaStream_t created = nullptr;
            check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
            streams[lane].reset(created, cudaStreamDestroy);
        }
        return streams[lane].get();
    }

    cudaEvent_t event(size_t step) {
        if (!events[step]) {
            cudaEvent_t created = nullptr;
            check(cudaEventCreateWithFlags(&created, cudaEventDisableTiming));
            events[step].reset(created, cudaEventDestroy);
        }
        return events[step].get();
    }

    /* Makes what is queued on `follower` from now on wait for what is queued on `leader` so far. */
    void follow(cudaStream_t follower, cudaStream_t leader) {
        check(cudaEventRecord(event(SIZE_MAX), leader));
        check(cudaStreamWaitEvent(follower, event(SIZE_MAX)));
    }

  private:
    std::map<size_t, std::shared_ptr<CUstream_st>> streams;
    std::map<size_t, std::shared_ptr<CUevent_st>> events;
};

struct Call {
    Loaded &loaded;
    std::vector<char *> buffers;

    char *address(Pointer pointer) const {
        return buffers[pointer.buffer] + pointer.offset;
    }

    void launch(const Step &step, Launch &launch, cudaStream_t stream) const {
        for (size_t i = 0; i < step.constants.size(); i++) {
            const Pointer from = step.constants[i].from;
            check(cudaMemcpyAsync(launch.variables[i], address(from), loaded.plan.bytes_after(from),
                                  cudaMemcpyDeviceToDevice, stream));
        }

        Storage values[64];
        void *addresses[64];
        for (size_t i = 0; i < step.arguments.size(); i++) {
            const Argument &given = step.arguments[i];
            addresses[i] = &values[i];
            if (given.kind == Argument::POINTER) {
                values[i].pointer = address(given.pointer);
            } else if (given.kind == Argument::SCALAR) {
                encode_scalar(given, values[i]);
            } else {
                encode_tensor(given, loaded.plan.buffers[given.pointer.buffer].element, address(given.pointer),
                              &values[i].tensor_map);
            }
        }
        const cudaLaunchConfig_t config = launch.on(stream);
        check(cudaLaunchKernelExC(&config, launch.kernel, addresses));
    }

    void enqueue_step(size_t index, Lanes &lanes, cudaStream_t caller) const {
        const Step &step = loaded.plan.steps[index];
        const cudaStream_t stream = step.lane > 0 ? lanes.stream(step.lane) : caller;
        for (size_t earlier : step.waits) {
            check(cudaStreamWaitEvent(stream, lanes.event(earlier)));
        }

        if (step.kind == Step::LAUNCH) {
            launch(step, loaded.launches[index], stream);
        } else if (step.kind == Step::MEMSET) {
            check(cudaMemsetAsync(address(step.to), step.byte, step.bytes, stream));
        } else {
            check(cudaMemcpyAsync(address(step.to), address(step.from), step.bytes, cudaMemcpyDeviceToDevice, stream));
        }
        if (step.awaited) {
            check(cudaEventRecord(lanes.event(index), stream));
        }
    }

    void enqueue(Lanes &lanes, cudaStream_t caller) const {
        for (size_t lane = 1; lane < LANES; lane++) {
            if (loaded.uses_lane[lane]) {
                lanes.follow(lanes.stream(lane), caller);
            }
        }
        try {
            for (size_t i = 0; i < loaded.plan.steps.size(); i++) {
                enqueue_step(i, lanes, caller);
            }
        } catch (...) {
            join(lanes, caller); /* The scratch is given back in the caller's order. */
            throw;
        }
        join(lanes, caller);
    }

    void join(Lanes &lanes, cudaStream_t caller) const {
        for (size_t lane = 1; lane < LANES; lane++) {
            if (loaded.uses_lane[lane]) {
                lanes.follow(caller, lanes.stream(lane));
            }
        }
    }
};

/* Scratch for one call, given back in the stream's order. */
struct Loan {
    cudaStream_t stream;
    void *memory = nullptr;

    ~Loan() {
        if (memory) {
            cudaFreeAsync(memory, stream);
        }
    }
};

inline char *checked_operand(const Buffer &buffer, const void *address) {
    if ((!address && buffer.bytes > 0) || reinterpret_cast<uintptr_t>(address) % buffer.alignment != 0) {
        throw Refusal{std::string("the buffer ") + buffer.name + " must not be null, and must be aligned to " +
                      std::to_string(buffer.alignment) + " bytes"};
    }
    return static_cast<char *>(const_cast<void *>(address));
}

inline void run(Loaded &loaded, int ordinal, const std::vector<const void *> &operands, cudaStream_t stream,
                void *scratch) {
    Call call = {loaded, {}};
    auto next = operands.begin();
    for (const Buffer &buffer : loaded.plan.buffers) {
        call.buffers.push_back(buffer.role == Role::operand ? checked_operand(buffer, *next++) : nullptr);
    }
    require(reinterpret_cast<uintptr_t>(scratch) % 256 == 0, "scratch must be aligned to 256 bytes");

    Loan loan = {stream};
    if (!scratch && loaded.scratch_bytes > 0) {
        check(cudaMallocFromPoolAsync(&loan.memory, loaded.scratch_bytes, loaded.device->pool, stream));
        check(loaded.zeroed_bytes > 0 ? cudaMemsetAsync(loan.memory, 0, loaded.zeroed_bytes, stream) : cudaSuccess);
        scratch = loan.memory;
    }
    for (const auto &[buffer, offset] : loaded.scratch_offsets) {
        call.buffers[buffer] = static_cast<char *>(scratch) + offset;
    }
    call.enqueue(Lanes::beside(ordinal, stream), stream);
}

/* Calls `work` with the current device. Its first time loads and allocates, which must not break a capture. */
template <typename Work>
cudaError_t attempt(Work work) {
    cudaError_t status = cudaSuccess;
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    try {
        int ordinal = 0;
        check(cudaGetDevice(&ordinal));
        work(ordinal);
    } catch (const Refusal &refusal) {
        std::snprintf(tuner_failure_text(), TUNER_FAILURE_BYTES, "%s", refusal.message.c_str());
        status = static_cast<cudaError_t>(refusal.status);
    } catch (const std::exception &failure) {
        std::snprintf(tuner_failure_text(), TUNER_FAILURE_BYTES, "%s", failure.what());
        status = cudaErrorUnknown;
    }
    cudaThreadExchangeStreamCaptureMode(&mode);
    return status;
}

} // namespace tuner_standalone_1

#endif
