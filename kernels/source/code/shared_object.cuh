// Ends a launcher's shared object, after launcher.cuh and the definition of tuner_unguarded.
//
// The linker sends the calls below here (ld --wrap, for each TUNER_WRAP). That lets a failure name the call which a
// graph cannot hold, and keeps a launcher's exit() or assert() from ending the process that runs it.
#include <setjmp.h>

static thread_local jmp_buf *tuner_way_out;
static thread_local tuner_launcher_failure *tuner_reported;
static thread_local bool tuner_is_calling; // Opening may allocate and wait, even beside a capture.

template <typename... tuner_values>
static void tuner_leave(const char *tuner_format, tuner_values... tuner_given) {
    if (tuner_way_out) {
        tuner_reported->tuner_status = cudaGetLastError();
        __builtin_snprintf(tuner_reported->tuner_message, sizeof tuner_reported->tuner_message, tuner_format,
                           tuner_given...);
        longjmp(*tuner_way_out, 1);
    }
}

static cudaStreamCaptureStatus tuner_capture_status() {
    cudaStreamCaptureStatus tuner_status = cudaStreamCaptureStatusNone;
    cudaStreamIsCapturing(cudaStreamPerThread, &tuner_status);
    return tuner_status;
}

static void tuner_forbid(const char *tuner_name, const char *tuner_remedy) {
    if (tuner_is_calling && tuner_capture_status() != cudaStreamCaptureStatusNone) {
        tuner_leave("it calls %s, which a CUDA graph cannot capture; %s", tuner_name, tuner_remedy);
    }
}

#define TUNER_WRAP(result, name, parameters)                                                                           \
    extern "C" result __real_##name parameters;                                                                        \
    extern "C" result __wrap_##name parameters

#define TUNER_ALLOCATES "pass a scratch buffer, or allocate in a \"setup\" function"
#define TUNER_WAITS "call a function that only queues work"
#define TUNER_COPIES "pass the data as a buffer, or copy it in a \"setup\" function"

// clang-format off
TUNER_WRAP(int, cudaMalloc, (void **tuner_to, size_t tuner_bytes)) {
    tuner_forbid("cudaMalloc", TUNER_ALLOCATES);
    return __real_cudaMalloc(tuner_to, tuner_bytes);
}
TUNER_WRAP(int, cudaMallocHost, (void **tuner_to, size_t tuner_bytes)) {
    tuner_forbid("cudaMallocHost", TUNER_ALLOCATES);
    return __real_cudaMallocHost(tuner_to, tuner_bytes);
}
TUNER_WRAP(int, cudaHostAlloc, (void **tuner_to, size_t tuner_bytes, unsigned tuner_flags)) {
    tuner_forbid("cudaHostAlloc", TUNER_ALLOCATES);
    return __real_cudaHostAlloc(tuner_to, tuner_bytes, tuner_flags);
}
TUNER_WRAP(int, cudaMallocManaged, (void **tuner_to, size_t tuner_bytes, unsigned tuner_flags)) {
    tuner_forbid("cudaMallocManaged", TUNER_ALLOCATES);
    return __real_cudaMallocManaged(tuner_to, tuner_bytes, tuner_flags);
}
TUNER_WRAP(int, cudaFree, (void *tuner_memory)) {
    tuner_forbid("cudaFree", TUNER_ALLOCATES);
    return __real_cudaFree(tuner_memory);
}
TUNER_WRAP(int, cudaDeviceSynchronize, ()) {
    tuner_forbid("cudaDeviceSynchronize", TUNER_WAITS);
    return __real_cudaDeviceSynchronize();
}
TUNER_WRAP(int, cudaStreamSynchronize_ptsz, (cudaStream_t tuner_stream)) {
    tuner_forbid("cudaStreamSynchronize", TUNER_WAITS);
    return __real_cudaStreamSynchronize_ptsz(tuner_stream);
}
TUNER_WRAP(int, cudaEventSynchronize, (cudaEvent_t tuner_event)) {
    tuner_forbid("cudaEventSynchronize", TUNER_WAITS);
    return __real_cudaEventSynchronize(tuner_event);
}
TUNER_WRAP(int, cudaMemcpyToSymbol_ptds, (const void *tuner_to, const void *tuner_from, size_t tuner_bytes, size_t tuner_offset, int tuner_kind)) {
    tuner_forbid("cudaMemcpyToSymbol", TUNER_COPIES);
    return __real_cudaMemcpyToSymbol_ptds(tuner_to, tuner_from, tuner_bytes, tuner_offset, tuner_kind);
}

// On device memory these two do not wait, so their asynchronous forms mean the same.
TUNER_WRAP(int, cudaMemset_ptds, (void *tuner_to, int tuner_byte, size_t tuner_bytes)) {
    return cudaMemsetAsync(tuner_to, tuner_byte, tuner_bytes, cudaStreamPerThread);
}
TUNER_WRAP(int, cudaMemcpy_ptds, (void *tuner_to, const void *tuner_from, size_t tuner_bytes, cudaMemcpyKind tuner_kind)) {
    if (tuner_kind == cudaMemcpyDeviceToDevice) {
        return cudaMemcpyAsync(tuner_to, tuner_from, tuner_bytes, tuner_kind, cudaStreamPerThread);
    }
    tuner_forbid("cudaMemcpy", TUNER_COPIES);
    return __real_cudaMemcpy_ptds(tuner_to, tuner_from, tuner_bytes, tuner_kind);
}

// The GPU has been chosen by whoever runs the launcher.
TUNER_WRAP(int, cudaSetDevice, (int)) {
    return cudaSuccess;
}

#ifdef CUBLAS_V2_H_
// To cuBLAS, the default stream is the legacy one, which cannot be captured.
TUNER_WRAP(int, cublasCreate_v2, (cublasHandle_t *tuner_made)) {
    tuner_forbid("cublasCreate", "take a cublasHandle_t parameter, or create the handle in a \"setup\" function");
    const int tuner_status = __real_cublasCreate_v2(tuner_made);
    return tuner_status != 0 ? tuner_status : cublasSetStream(*tuner_made, cudaStreamPerThread);
}
TUNER_WRAP(int, cublasSetStream_v2, (cublasHandle_t tuner_handle, cudaStream_t tuner_stream)) {
    return __real_cublasSetStream_v2(tuner_handle, tuner_stream ? tuner_stream : cudaStreamPerThread);
}
#endif

TUNER_WRAP(void, exit, (int tuner_status)) {
    tuner_leave("it called exit(%d)", tuner_status);
    __real_exit(tuner_status);
}
TUNER_WRAP(void, abort, ()) {
    tuner_leave("it called %s()", "abort");
    __real_abort();
}
TUNER_WRAP(void, __assert_fail, (const char *tuner_claim, const char *tuner_file, unsigned tuner_line, const char *tuner_function)) {
    tuner_leave("%s:%u: the assertion `%s` failed", tuner_file, tuner_line, tuner_claim);
    __real___assert_fail(tuner_claim, tuner_file, tuner_line, tuner_function);
}
// clang-format on

template <typename tuner_work>
static bool tuner_guard(bool tuner_calls, tuner_launcher_failure *tuner_failure, tuner_work tuner_run) {
    jmp_buf tuner_here;
    tuner_reported = tuner_failure;
    tuner_way_out = &tuner_here;
    tuner_is_calling = tuner_calls;
    volatile bool tuner_ok = false;
    if (setjmp(tuner_here) == 0) {
        tuner_ok = tuner_run();
    }
    tuner_way_out = nullptr;
    tuner_is_calling = false;

    // After opening, this query also starts the CUDA runtime, which is better done outside a capture.
    const bool tuner_is_unexplained = tuner_ok || (tuner_failure->tuner_status >= cudaErrorStreamCaptureUnsupported &&
                                                   tuner_failure->tuner_status <= cudaErrorStreamCaptureWrongThread);
    if (tuner_is_unexplained && tuner_capture_status() == cudaStreamCaptureStatusInvalidated) {
        return tuner_fail(tuner_failure, 0,
                          "it, or a library that it calls, allocates, waits or uses the legacy default stream, which a "
                          "CUDA graph cannot capture");
    }
    return tuner_ok;
}

extern "C" __attribute__((visibility("default"))) const tuner_launcher *tuner_get_launcher() {
    static tuner_launcher tuner_guarded = tuner_unguarded;
    tuner_guarded.tuner_open = [](void **tuner_handles, tuner_launcher_failure *tuner_failure) {
        return tuner_guard(false, tuner_failure,
                           [=] { return tuner_unguarded.tuner_open(tuner_handles, tuner_failure); });
    };
    tuner_guarded.tuner_call = [](void **tuner_handles, void **tuner_arguments, tuner_launcher_failure *tuner_failure) {
        return tuner_guard(true, tuner_failure,
                           [=] { return tuner_unguarded.tuner_call(tuner_handles, tuner_arguments, tuner_failure); });
    };
    return &tuner_guarded;
}
