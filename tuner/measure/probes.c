#include "tuner/measure/probes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/chars.h"
#include "base/embedded.h"
#include "kernels/runtime/function.h"

enum {
    BLOCK_THREADS = 256,
    BLOCKS_PER_SM = 8,
    CHUNK_BYTES = 16,
    BALLAST_PER_L2 = 5, /* L2 does not evict strictly the oldest line, so it takes several times its size. */
    PAUSE_CYCLES = 100000,
    OPERATIONS_PER_TURN = 16, /* Of tuner_multiply_add. */
    TURNS_PER_SM = 32,        /* A larger GPU takes longer to fill and to drain. */
};

typedef enum {
    FILL_UNIFORM_KERNEL,
    FILL_INTEGERS_KERNEL,
    FILL_NORMAL_KERNEL,
    COMPLEMENT_KERNEL,
    DIFFERENCE_KERNEL,
    OTHER_BYTE_KERNEL,
    ERROR_KERNEL,
    EXCESS_KERNEL,
    FLUSH_KERNEL,
    PAUSE_KERNEL,
    MULTIPLY_ADD_KERNEL,
    KERNEL_COUNT,
} probe_kernel;

static const char *const kernel_names[KERNEL_COUNT] = {
    "tuner_fill_uniform",    "tuner_fill_integers",   "tuner_fill_normal",  "tuner_complement",
    "tuner_find_difference", "tuner_find_other_byte", "tuner_find_error",   "tuner_find_excess",
    "tuner_flush_l2",        "tuner_pause",           "tuner_multiply_add",
};

/* `Format` in probes.cu. */
typedef struct {
    int bytes;
    int fraction_bits;
} format;

struct probes {
    const device *device;
    function first; /* Its module holds them all. */
    CUfunction kernels[KERNEL_COUNT];
    CUdeviceptr ballast;
};

extern const embedded_file probe_files[];

probes *probes_load(const device *device, const compiler *compiler, error *err) {
    probes *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    result->device = device;

    const embedded_file *file = &probe_files[0];
    source code = {.path = file->path, .content = file->data, .digest = digest_of(file->data, file->size)};
    bool ok =
        function_load(device, compiler, &(plan_kernel){.source = &code, .name = kernel_names[0]}, &result->first, err);
    for (size_t i = 0; ok && i < KERNEL_COUNT; i++) {
        ok = CUDA(&device->cuda, err, cuModuleGetFunction, &result->kernels[i], result->first.module, kernel_names[i]);
    }

    if (!ok) {
        error_prefix(err, "cannot load the kernels that verify trials");
        probes_free(result);
        return NULL;
    }
    return result;
}

void probes_free(probes *probes) {
    if (probes) {
        device_free(probes->device, probes->ballast);
        function_unload(probes->device, &probes->first);
        free(probes);
    }
}

static format format_of(element_type type) {
    return (format){(int)element_size(type), element_fraction_bits(type)};
}

static bool launch(const probes *probes, probe_kernel kernel, size_t work, void **arguments, error *err) {
    const device *device = probes->device;
    size_t blocks = MIN(work / BLOCK_THREADS + 1, (size_t)device->environment.gpu.sm_count * BLOCKS_PER_SM);
    CUlaunchConfig config = {(unsigned)blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, device->stream, NULL, 0};
    return CUDA(&device->cuda, err, cuLaunchKernelEx, &config, probes->kernels[kernel], arguments, NULL);
}

bool probe_fill(const probes *probes, device_array array, fill fill, uint64_t seed, error *err) {
    if (fill.kind == FILL_DEFAULT) {
        bool is_float = element_is_float(array.type);
        fill.kind = is_float ? FILL_NORMAL : FILL_INTEGERS;
        fill.a = 0;
        fill.b = is_float ? 1 : 100;
    } else if (fill.kind == FILL_CONSTANT) {
        fill.b = fill.a;
    }

    probe_kernel kernel = fill.kind == FILL_NORMAL     ? FILL_NORMAL_KERNEL
                          : fill.kind == FILL_INTEGERS ? FILL_INTEGERS_KERNEL
                                                       : FILL_UNIFORM_KERNEL;
    format layout = format_of(array.type);
    return launch(probes, kernel, array.count,
                  (void *[]){&array.address, &array.count, &layout, &fill.a, &fill.b, &seed}, err);
}

bool probe_poison(const probes *probes, device_array array, CUdeviceptr expected, error *err) {
    size_t bytes = device_array_bytes(array);
    if (!expected || element_is_float(array.type)) {
        return device_set(probes->device, array.address, 0xFF, bytes, err);
    }
    return launch(probes, COMPLEMENT_KERNEL, bytes / CHUNK_BYTES, (void *[]){&array.address, &bytes, &expected}, err);
}

bool probe_difference(const probes *probes, device_array got, CUdeviceptr expected, CUdeviceptr first, error *err) {
    size_t bytes = device_array_bytes(got);
    return launch(probes, DIFFERENCE_KERNEL, bytes / CHUNK_BYTES, (void *[]){&got.address, &bytes, &expected, &first},
                  err);
}

bool probe_other_byte(const probes *probes, CUdeviceptr start, size_t bytes, uint8_t pattern, CUdeviceptr first,
                      error *err) {
    return launch(probes, OTHER_BYTE_KERNEL, bytes, (void *[]){&start, &bytes, &pattern, &first}, err);
}

bool probe_error(const probes *probes, device_array got, CUdeviceptr expected, double absolute, double relative,
                 CUdeviceptr first, error *err) {
    format layout = format_of(got.type);
    return launch(probes, ERROR_KERNEL, got.count,
                  (void *[]){&got.address, &got.count, &expected, &layout, &absolute, &relative, &first}, err);
}

bool probe_excess(const probes *probes, device_array residuals, CUdeviceptr first, error *err) {
    format layout = format_of(residuals.type);
    return launch(probes, EXCESS_KERNEL, residuals.count,
                  (void *[]){&residuals.address, &residuals.count, &layout, &first}, err);
}

bool probe_read(const probes *probes, CUdeviceptr zeros, size_t bytes, error *err) {
    size_t chunks = bytes / CHUNK_BYTES;
    return launch(probes, FLUSH_KERNEL, chunks, (void *[]){&zeros, &chunks}, err);
}

bool probe_multiply_add(const probes *probes, CUdeviceptr sink, double *flops, error *err) {
    int sm_count = probes->device->environment.gpu.sm_count;
    size_t threads = (size_t)sm_count * BLOCKS_PER_SM * BLOCK_THREADS;
    int turns = TURNS_PER_SM * sm_count;
    float factor = 0.5F;
    *flops = (double)threads * turns * OPERATIONS_PER_TURN;
    return launch(probes, MULTIPLY_ADD_KERNEL, threads, (void *[]){&sink, &turns, &factor}, err);
}

bool probe_prelude(probes *probes, l2_state l2, error *err) {
    if (l2 == L2_WARM) {
        uint64_t cycles = PAUSE_CYCLES;
        return launch(probes, PAUSE_KERNEL, 0, (void *[]){&cycles}, err);
    }

    const device *device = probes->device;
    size_t bytes = BALLAST_PER_L2 * device->l2_bytes;
    return (probes->ballast || (device_allocate(device, bytes, &probes->ballast, err) &&
                                device_set(device, probes->ballast, 0, bytes, err))) &&
           probe_read(probes, probes->ballast, bytes, err);
}

bool probe_is_prelude(const char *kernel_name) {
    return string_equal(kernel_name, kernel_names[FLUSH_KERNEL]) ||
           string_equal(kernel_name, kernel_names[PAUSE_KERNEL]);
}
