// Makes a tuner_launcher of any host function. It follows the user's source, so it sees which libraries that uses. In
// an exported file it stands in a namespace, so it includes nothing.

struct tuner_supply {
    void **tuner_handles;
    void **tuner_next_argument;
};

// How a parameter gets its value: from the manifest, unless it is a stream or a library's handle.
template <typename tuner_type>
struct tuner_parameter {
    static constexpr size_t tuner_bytes = sizeof(tuner_type);
    static bool tuner_open(void **) {
        return true;
    }
    static void tuner_close(void **) {
    }
    static tuner_type &tuner_take(tuner_supply &tuner_from) {
        return *static_cast<tuner_type *>(*tuner_from.tuner_next_argument++);
    }
};

template <typename tuner_type>
struct tuner_parameter<tuner_type &> : tuner_parameter<tuner_type> {};

template <typename tuner_type>
struct tuner_parameter<const tuner_type> : tuner_parameter<tuner_type> {};

template <typename tuner_type, int tuner_slot>
struct tuner_handle {
    static constexpr size_t tuner_bytes = 0;
    static tuner_type &tuner_in(void **tuner_handles) {
        return reinterpret_cast<tuner_type &>(tuner_handles[tuner_slot]);
    }
    static tuner_type &tuner_take(tuner_supply &tuner_from) {
        return tuner_in(tuner_from.tuner_handles);
    }
};

template <>
struct tuner_parameter<cudaStream_t> : tuner_handle<cudaStream_t, 0> {
    static bool tuner_open(void **tuner_handles) {
        return (tuner_in(tuner_handles) = cudaStreamPerThread) != nullptr;
    }
    static void tuner_close(void **) {
    }
};

#ifdef CUBLAS_V2_H_
// Without a workspace of its own, cuBLAS would allocate inside the graph. NVIDIA recommends this size for Hopper.
template <>
struct tuner_parameter<cublasHandle_t> : tuner_handle<cublasHandle_t, 1> {
    static bool tuner_open(void **tuner_handles) {
        constexpr size_t tuner_workspace_bytes = 32 << 20;
        cublasHandle_t &tuner_made = tuner_in(tuner_handles);
        return tuner_made || (cublasCreate(&tuner_made) == 0 && cublasSetStream(tuner_made, cudaStreamPerThread) == 0 &&
                              cudaMalloc(&tuner_handles[2], tuner_workspace_bytes) == 0 &&
                              cublasSetWorkspace(tuner_made, tuner_handles[2], tuner_workspace_bytes) == 0);
    }
    static void tuner_close(void **tuner_handles) {
        if (tuner_handles[1]) {
            cublasDestroy(tuner_in(tuner_handles));
            cudaFree(tuner_handles[2]);
            tuner_handles[1] = nullptr;
        }
    }
};
#endif

#ifdef CUSOLVERDN_H_
template <>
struct tuner_parameter<cusolverDnHandle_t> : tuner_handle<cusolverDnHandle_t, 3> {
    static bool tuner_open(void **tuner_handles) {
        cusolverDnHandle_t &tuner_made = tuner_in(tuner_handles);
        return tuner_made ||
               (cusolverDnCreate(&tuner_made) == 0 && cusolverDnSetStream(tuner_made, cudaStreamPerThread) == 0);
    }
    static void tuner_close(void **tuner_handles) {
        if (tuner_handles[3]) {
            cusolverDnDestroy(tuner_in(tuner_handles));
            tuner_handles[3] = nullptr;
        }
    }
};
#endif

inline bool tuner_fail(tuner_launcher_failure *tuner_failure, int tuner_status, const char *tuner_why) {
    tuner_failure->tuner_status = tuner_status;
    __builtin_snprintf(tuner_failure->tuner_message, sizeof tuner_failure->tuner_message, "%s", tuner_why);
    return false;
}

// A result counts only where its type says that it is a status.
inline int tuner_status_of(...) {
    return 0;
}
inline int tuner_status_of(cudaError_t tuner_status) {
    return tuner_status;
}
#ifdef CUBLAS_V2_H_
inline int tuner_status_of(cublasStatus_t tuner_status) {
    return tuner_status ? cudaErrorNotSupported : 0;
}
#endif
#ifdef CUSOLVERDN_H_
inline int tuner_status_of(cusolverStatus_t tuner_status) {
    return tuner_status ? cudaErrorNotSupported : 0;
}
#endif

// The number tells apart functions of one type.
template <int tuner_number, typename tuner_result, typename... tuner_parameters>
struct tuner_bound {
    static inline tuner_result (*tuner_function)(tuner_parameters...);

    // Built with braces, which evaluate its arguments from left to right.
    struct tuner_invocation {
        int tuner_status = 0;

        template <typename... tuner_values>
        tuner_invocation(int, tuner_values &...tuner_given) {
            if constexpr (__is_enum(tuner_result)) {
                tuner_status = tuner_status_of(tuner_function(tuner_given...));
            } else {
                tuner_function(tuner_given...);
            }
        }
    };

    static bool tuner_open(void **tuner_handles, tuner_launcher_failure *tuner_failure) {
#ifdef TUNER_SETUP
        static const bool tuner_is_set_up = (TUNER_SETUP(), true);
        (void)tuner_is_set_up;
#endif
        return (tuner_parameter<tuner_parameters>::tuner_open(tuner_handles) && ...) ||
               tuner_fail(tuner_failure, cudaGetLastError(), "a library's handle cannot be created");
    }

    static bool tuner_call(void **tuner_handles, void **tuner_arguments, tuner_launcher_failure *tuner_failure) {
        [[maybe_unused]] tuner_supply tuner_from = {tuner_handles, tuner_arguments};
        cudaGetLastError();
        int tuner_status = 0;
        try {
            tuner_status =
                tuner_invocation{0, tuner_parameter<tuner_parameters>::tuner_take(tuner_from)...}.tuner_status;
        } catch (...) {
            return tuner_fail(tuner_failure, cudaGetLastError(), "it threw an exception");
        }

        const cudaError_t tuner_last = cudaGetLastError();
        tuner_status = tuner_last != cudaSuccess ? tuner_last : tuner_status;
        return tuner_status == 0 ||
               tuner_fail(tuner_failure, tuner_status, cudaGetErrorString(cudaError_t(tuner_status)));
    }

    static void tuner_close(void **tuner_handles) {
        (tuner_parameter<tuner_parameters>::tuner_close(tuner_handles), ...);
    }
};

template <int tuner_number, typename tuner_result, typename... tuner_parameters>
tuner_launcher tuner_bind(tuner_result (*tuner_function)(tuner_parameters...)) {
    static_assert(sizeof...(tuner_parameters) <= TUNER_LAUNCHER_PARAMETERS, "the launcher has too many parameters");
    using tuner_this = tuner_bound<tuner_number, tuner_result, tuner_parameters...>;
    tuner_this::tuner_function = tuner_function;
    tuner_launcher tuner_made = {0, {}, tuner_this::tuner_open, tuner_this::tuner_call, tuner_this::tuner_close};

    const size_t tuner_sizes[] = {0, tuner_parameter<tuner_parameters>::tuner_bytes...};
    for (const size_t tuner_size : tuner_sizes) {
        if (tuner_size > 0) {
            tuner_made.tuner_bytes[tuner_made.tuner_count++] = tuner_size;
        }
    }
    return tuner_made;
}
