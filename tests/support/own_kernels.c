#include "tests/support/own_kernels.h"

#include <jansson.h>
#include <string.h>

#include "base/files.h"

const char *own_folder(void) {
    static const char *const sources[] = {"common.cuh", "borrowed.cu", "toolkit.cu"};
    const char *folder = test_folder();
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        test_write(folder, sources[i], test_read(test_format("tests/families/%s", sources[i])));
    }
    return folder;
}

void write_elements(const char *folder, const char *name, const char *descriptor, const void *bytes, size_t size) {
    text content = {0};
    if (descriptor) {
        text_append_bytes(&content, "\x93NUMPY\x01\x00\x76\x00", 10);
        size_t count = size / (size_t)(descriptor[2] - '0');
        text_printf(&content, "%-117s\n",
                    test_format("{'descr': '%s', 'fortran_order': False, 'shape': (%zu,), }", descriptor, count));
    }
    text_append_bytes(&content, bytes, size);

    error err;
    assert_ok(file_replace(test_format("%s/%s", folder, name), content.data, content.length, &err), err);
    text_free(&content);
}

static const char *write_problem(const char *folder, const char *space, const char *kernel, const char *changes) {
    json_t *problem = json_loads(
        test_json(test_format("{`ConfigurationSpace`: %s, `KernelSpecification`: %s}", space, kernel)), 0, NULL);
    assert_int_equal(json_object_update_new(json_object_get(problem, "KernelSpecification"),
                                            json_loads(test_json(changes), 0, NULL)),
                     0);

    const char *path = test_format("%s/problem.json", folder);
    assert_int_equal(json_dump_file(problem, path, JSON_INDENT(1)), 0);
    json_decref(problem);
    return path;
}

const char *write_kernel_tuner_problem(const char *folder, const char *changes) {
    return write_problem(
        folder,
        "{`TuningParameters`: ["
        "  {`Name`: `block_size_x`, `Type`: `int`, `Values`: `[2**i for i in range(5, 8)]`, `Default`: 128},"
        "  {`Name`: `tile`, `Type`: `int`, `Values`: `[1, 2]`, `Default`: 2}],"
        " `Conditions`: [{`Expression`: `32 <= block_size_x * tile <= 128`, `Parameters`: [`tile`]}]}",
        "{`Language`: `CUDA`, `KernelName`: `shift`, `KernelFile`: `borrowed.cu`, `CompilerOptions`: [`-std=c++11`, "
        "``],"
        " `GlobalSize`: {`X`: `262144`}, `LocalSize`: {`X`: `block_size_x`, `Y`: `1`}, `Stream`: null,"
        " `ProblemSize`: 1000, `GridDivX`: [`block_size_x`, `tile`], `GridDivY`: [`block_size_y`], `Arguments`: ["
        "  {`Name`: `y`, `Type`: `float`, `MemoryType`: `Vector`, `AccessType`: `WriteOnly`, `FillType`: `Constant`,"
        "   `FillValue`: 0.0, `Size`: `ProblemSize[0]`, `Output`: 1},"
        "  {`Name`: `x`, `Type`: `float`, `MemoryType`: `Vector`, `AccessType`: `ReadOnly`, `FillType`: `Random`,"
        "   `FillValue`: 1.0, `Size`: 1000},"
        "  {`Name`: `offsets`, `Type`: `float`, `MemoryType`: `Vector`, `AccessType`: `ReadOnly`,"
        "   `MemType`: `Constant`, `FillType`: `Random`, `Size`: `max(tile)`},"
        "  {`Name`: `scale`, `Type`: `float`, `MemoryType`: `Scalar`, `FillValue`: 3.0},"
        "  {`Name`: `n`, `Type`: `int32`, `MemoryType`: `Scalar`, `FillValue`: 1000}]}",
        changes);
}

const char *write_ktt_problem(const char *folder, const char *changes) {
    write_elements(folder, "offsets.bin", NULL, (float[]){0.5F, 7}, 2 * sizeof(float));
    return write_problem(
        folder, "{`TuningParameters`: [{`Name`: `WIDTH`, `Type`: `uint`, `Values`: `[32, 64]`}]}",
        "{`Language`: `CUDA`, `KernelName`: `shift`, `KernelFile`: `borrowed.cu`, `GlobalSizeType`: `OpenCL`,"
        " `GlobalSize`: {`X`: `1024`}, `LocalSize`: {`X`: `WIDTH`}, `Arguments`: ["
        "  {`Name`: `y`, `Type`: `float`, `MemoryType`: `Vector`, `AccessType`: `WriteOnly`, `Size`: 1024},"
        "  {`Name`: `x`, `Type`: `float`, `MemoryType`: `Vector`, `AccessType`: `ReadOnly`, `FillType`: `Generator`,"
        "   `DataSource`: `i`, `Size`: 1024},"
        "  {`Name`: `offsets`, `Type`: `float2`, `MemoryType`: `Symbol`, `FillType`: `BinaryRaw`,"
        "   `DataSource`: `offsets.bin`, `Size`: 1},"
        "  {`Type`: `float`, `MemoryType`: `Vector`, `AccessType`: `ReadOnly`, `Size`: 1},"
        "  {`Name`: `scale`, `Type`: `float`, `MemoryType`: `Scalar`, `FillValue`: 2},"
        "  {`Name`: `n`, `Type`: `int32`, `MemoryType`: `Scalar`, `FillValue`: 1024}],"
        " `ReferenceArguments`: [{`Name`: `wanted`, `TargetName`: `y`, `FillType`: `Generator`,"
        "   `DataSource`: `2 * i + (7 if i % 2 else 0.5)`, `ValidationThreshold`: 0.01}]}",
        changes);
}
