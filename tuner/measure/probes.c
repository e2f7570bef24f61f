#include "tuner/measure/probes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/chars.h"
#include "base/embedded.h"
#include "kernels/model/fill.h"
#include "kernels/runtime/function.h"

enum {
    BLOCK_THREADS = 256,
    BLOCKS_PER_SM = 8,
    LARGEST_BLOCK_THREADS = 1024,
    CHUNK_BYTES = 16,
    ELEMENTS_PER_SUM = 256,      /* So that few threads queue up at the totals. */
    FLUSH_BYTES_PER_L2_BYTE = 5, /* L2 does not evict strictly the oldest line, so it takes several times its size. */
    PAUSE_CYCLES = 100000,
    CYCLES_PER_US = 1500,
    WATCH_NS = 6000000,       /* Processes take turns of about 2 ms. */
    POISONED_BYTES = 960,     /* By tuner_poison_local. */
    OPERATIONS_PER_TURN = 16, /* Of tuner_multiply_add. */
    TURNS_PER_SM = 32,        /* A larger GPU takes longer to fill and to drain. */
};

/* clang-format off */
#define PROBE_KERNELS(X) \
    X(fill_uniform) X(fill_integers) X(fill_normal) X(stretch) X(poison) \
    X(find_difference) X(find_other_byte) X(find_error) X(find_excess) X(mark_unwritten) X(measure_magnitudes) \
    X(find_address) X(poison_chip) X(poison_local) X(poison_more_local) X(touch) X(compete) \
    X(flush_l2) X(pause) X(multiply_add) X(watch_clock)
/* clang-format on */

#define KERNEL_MEMBER(name) CUfunction name;
#define FIND_KERNEL(name)                                                                                              \
    TRY(CUDA(&device->cuda, err, cuModuleGetFunction, &probes->name, probes->first.module, "tuner_" #name));

/* `Format` in probes/elements.cuh. */
typedef struct {
    int bytes;
    short fraction_bits;
    bool is_signed;
    bool is_narrow;
} format;

struct probes {
    const device *device;
    function first; /* Its module holds them all. */
    PROBE_KERNELS(KERNEL_MEMBER)
    CUdeviceptr answer; /* Of a probe that is waited for. */
    CUdeviceptr flush_buffer;
};

extern const embedded_file probe_files[];

static bool load(probes *probes, const compiler *compiler, error *err) {
    const device *device = probes->device;
    text joined = {0};
    for (const embedded_file *file = probe_files; file->path; file++) {
        text_append(&joined, file->data);
    }
    source code = {.path = "probes.cu", .content = joined.data, .digest = digest_of(joined.data, joined.length)};
    bool ok =
        text_check(&joined, err) &&
        function_load(device, compiler, &(plan_kernel){.source = &code, .name = "tuner_pause"}, &probes->first, err);
    text_free(&joined);
    TRY(ok);

    PROBE_KERNELS(FIND_KERNEL)
    TRY(CUDA(&device->cuda, err, cuFuncSetAttribute, probes->poison_chip,
             CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, device->environment.gpu.shared_memory_limit));
    return device_allocate(device, sizeof(magnitudes), &probes->answer, err);
}

probes *probes_load(const device *device, const compiler *compiler, error *err) {
    probes *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    result->device = device;

    if (!load(result, compiler, err)) {
        error_prefix(err, "cannot load the kernels that verify trials");
        probes_free(result);
        return NULL;
    }
    return result;
}

void probes_free(probes *probes) {
    if (probes) {
        device_free(probes->device, probes->answer);
        device_free(probes->device, probes->flush_buffer);
        function_unload(probes->device, &probes->first);
        free(probes);
    }
}

static format format_of(element_type type) {
    return (format){(int)element_size(type), (short)element_fraction_bits(type), element_is_signed(type),
                    element_traits_of(type)->largest > 0};
}

static unsigned sm_count(const probes *probes) {
    return (unsigned)probes->device->environment.gpu.sm_count;
}

static bool launch_as(const probes *probes, CUfunction kernel, CUlaunchConfig config, void **arguments, error *err) {
    config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
    config.hStream = config.hStream ? config.hStream : probes->device->stream;
    return CUDA(&probes->device->cuda, err, cuLaunchKernelEx, &config, kernel, arguments, NULL);
}

/* With a thread for each unit of work, up to what the GPU holds. */
static bool launch(const probes *probes, CUfunction kernel, size_t work, void **arguments, error *err) {
    size_t blocks = MIN(work / BLOCK_THREADS + 1, (size_t)sm_count(probes) * BLOCKS_PER_SM);
    return launch_as(probes, kernel, (CUlaunchConfig){.gridDimX = (unsigned)blocks, .blockDimX = BLOCK_THREADS},
                     arguments, err);
}

bool probe_fill(const probes *probes, device_array array, fill fill, uint64_t seed, error *err) {
    fill = fill.kind == FILL_DEFAULT ? fill_assumed(array.type) : fill;
    fill.b = fill.kind == FILL_CONSTANT ? fill.a : fill.b;

    CUfunction kernel = fill.kind == FILL_NORMAL     ? probes->fill_normal
                        : fill.kind == FILL_INTEGERS ? probes->fill_integers
                                                     : probes->fill_uniform;
    format layout = format_of(array.type);
    return launch(probes, kernel, array.count,
                  (void *[]){&array.address, &array.count, &layout, &fill.a, &fill.b, &seed}, err);
}

bool probe_stretch(const probes *probes, device_array array, double centre, double factor, bool folds, error *err) {
    format layout = format_of(array.type);
    return launch(probes, probes->stretch, array.count,
                  (void *[]){&array.address, &array.count, &layout, &centre, &factor, &folds}, err);
}

bool probe_poison(const probes *probes, device_array array, CUdeviceptr expected, error *err) {
    format layout = format_of(array.type);
    return launch(probes, probes->poison, array.count, (void *[]){&array.address, &array.count, &layout, &expected},
                  err);
}

bool probe_difference(const probes *probes, device_array got, CUdeviceptr expected, CUdeviceptr first, error *err) {
    size_t bytes = device_array_bytes(got);
    return launch(probes, probes->find_difference, bytes / CHUNK_BYTES,
                  (void *[]){&got.address, &bytes, &expected, &first}, err);
}

bool probe_bands(const probes *probes, device_array array, size_t band_bytes, uint8_t pattern, CUdeviceptr first,
                 error *err) {
    CUdeviceptr before = array.address - band_bytes;
    CUdeviceptr after = array.address + device_array_bytes(array);
    return launch(probes, probes->find_other_byte, band_bytes / 4,
                  (void *[]){&before, &after, &band_bytes, &pattern, &first}, err);
}

bool probe_error(const probes *probes, device_array got, CUdeviceptr expected, CUdeviceptr padding, CUdeviceptr bound,
                 CUdeviceptr search, error *err) {
    format layout = format_of(got.type);
    return launch(probes, probes->find_error, got.count,
                  (void *[]){&got.address, &got.count, &expected, &padding, &layout, &bound, &search}, err);
}

bool probe_excess(const probes *probes, device_array residuals, double limit, CUdeviceptr search, error *err) {
    format layout = format_of(residuals.type);
    return launch(probes, probes->find_excess, residuals.count,
                  (void *[]){&residuals.address, &residuals.count, &layout, &limit, &search}, err);
}

/* Runs a kernel that works on `answer`, which starts out as what `result` holds. */
static bool ask(const probes *probes, CUfunction kernel, size_t work, void **arguments, void *result, size_t size,
                error *err) {
    TRY(device_write(probes->device, probes->answer, result, size, err));
    TRY(launch(probes, kernel, work, arguments, err));
    return device_read(probes->device, result, probes->answer, size, err);
}

bool probe_magnitudes(const probes *probes, device_array array, CUdeviceptr before, CUdeviceptr padding,
                      magnitudes *result, error *err) {
    format layout = format_of(array.type);
    CUdeviceptr answer = probes->answer;
    *result = (magnitudes){0};
    return ask(
        probes, probes->measure_magnitudes, array.count / ELEMENTS_PER_SUM,
        (void *[]){&array.address, &before, &array.count, &layout, &padding, &(double){SMALLEST_SENTINEL}, &answer},
        result, sizeof *result, err);
}

bool probe_unwritten(const probes *probes, CUdeviceptr from_ones, device_array from_zeros, CUdeviceptr padding,
                     bool marks, uint64_t *first, error *err) {
    format layout = format_of(from_zeros.type);
    CUdeviceptr answer = probes->answer;
    *first = NOTHING_FOUND;
    return ask(probes, probes->mark_unwritten, from_zeros.count,
               (void *[]){&from_ones, &from_zeros.address, &from_zeros.count, &layout, &padding, &marks, &answer},
               first, sizeof *first, err);
}

bool probe_points_into(const probes *probes, device_array holder, device_array target, bool *found, error *err) {
    size_t words = holder.address % sizeof(uint64_t) == 0 ? device_array_bytes(holder) / sizeof(uint64_t) : 0;
    CUdeviceptr end = target.address + device_array_bytes(target);
    CUdeviceptr answer = probes->answer;
    uint64_t first = NOTHING_FOUND;
    TRY(ask(probes, probes->find_address, words, (void *[]){&holder.address, &words, &target.address, &end, &answer},
            &first, sizeof first, err));
    *found = first != NOTHING_FOUND;
    return true;
}

bool probe_longest_interruption(const probes *probes, double *gap_us, error *err) {
    CUdeviceptr answer = probes->answer;
    uint64_t gap_ns = 0;
    TRY(ask(probes, probes->watch_clock, 0, (void *[]){&(uint64_t){WATCH_NS}, &answer}, &gap_ns, sizeof gap_ns, err));
    *gap_us = 1e-3 * (double)gap_ns;
    return true;
}

bool probe_poison_chip(const probes *probes, uint8_t byte, bool in_shared, int local_bytes, error *err) {
    uint32_t pattern = byte * 0x01010101U;
    if (local_bytes > 0) {
        CUfunction kernel = local_bytes > POISONED_BYTES ? probes->poison_more_local : probes->poison_local;
        TRY(launch(probes, kernel, SIZE_MAX, (void *[]){&pattern, &(CUdeviceptr){0}}, err));
    }

    unsigned all_words = (unsigned)probes->device->environment.gpu.shared_memory_limit / sizeof pattern;
    unsigned words = in_shared ? all_words : LARGEST_BLOCK_THREADS;
    CUlaunchConfig config = {.gridDimX = 2 * sm_count(probes),
                             .blockDimX = LARGEST_BLOCK_THREADS,
                             .sharedMemBytes = words * (unsigned)sizeof pattern};
    return launch_as(probes, probes->poison_chip, config, (void *[]){&pattern, &words}, err);
}

bool probe_touch(const probes *probes, CUdeviceptr start, size_t bytes, error *err) {
    return launch(probes, probes->touch, bytes / CHUNK_BYTES, (void *[]){&start, &bytes, &(CUdeviceptr){0}}, err);
}

bool probe_compete(const probes *probes, CUstream stream, double duration_us, unsigned turn, error *err) {
    uint64_t cycles = (uint64_t)(duration_us * CYCLES_PER_US);
    CUlaunchConfig config = {.gridDimX = sm_count(probes), .blockDimX = LARGEST_BLOCK_THREADS / 2, .hStream = stream};
    return launch_as(probes, probes->compete, config, (void *[]){&cycles, &turn, &(CUdeviceptr){0}}, err);
}

bool probe_read(const probes *probes, CUdeviceptr zeros, size_t bytes, error *err) {
    size_t chunks = bytes / CHUNK_BYTES;
    return launch(probes, probes->flush_l2, chunks, (void *[]){&zeros, &chunks}, err);
}

bool probe_multiply_add(const probes *probes, CUdeviceptr sink, double *flops, error *err) {
    size_t threads = (size_t)sm_count(probes) * BLOCKS_PER_SM * BLOCK_THREADS;
    int turns = TURNS_PER_SM * (int)sm_count(probes);
    float factor = 0.5F;
    *flops = (double)threads * turns * OPERATIONS_PER_TURN;
    return launch(probes, probes->multiply_add, threads, (void *[]){&sink, &turns, &factor}, err);
}

bool probe_prelude(probes *probes, l2_state l2, error *err) {
    if (l2 == L2_WARM) {
        uint64_t cycles = PAUSE_CYCLES;
        return launch(probes, probes->pause, 0, (void *[]){&cycles}, err);
    }

    const device *device = probes->device;
    size_t bytes = FLUSH_BYTES_PER_L2_BYTE * device->l2_bytes;
    return (probes->flush_buffer || (device_allocate(device, bytes, &probes->flush_buffer, err) &&
                                     device_set(device, probes->flush_buffer, 0, bytes, err))) &&
           probe_read(probes, probes->flush_buffer, bytes, err);
}

bool probe_is_prelude(const char *kernel_name) {
    return string_equal(kernel_name, "tuner_flush_l2") || string_equal(kernel_name, "tuner_pause");
}
