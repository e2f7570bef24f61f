/*
 * Guard bands are short, and a read whose value is dropped leaves no trace in them. So here each buffer ends, and then
 * begins, at the edge of its mapping, with a gigabyte of unmapped addresses beyond. An access there faults, as it will
 * in an application whose allocator puts the buffer at the end of a page.
 */
#include <sys/param.h>

#include "kernels/compile/toolkit.h"
#include "tuner/measure/guarded.h"
#include "tuner/measure/reference.h"
#include "tuner/verify/checks/check.h"

/* clang-format off */
#define MAPPING_FUNCTIONS(X) \
    X(cuMemGetAllocationGranularity) X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemCreate) X(cuMemRelease) \
    X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess)
/* clang-format on */

static const size_t margin_bytes = (size_t)1 << 30;

typedef struct {
    CUdeviceptr reserved; /* The mapping lies a margin further. */
    size_t bytes;
    bool is_mapped;
} mapping;

typedef struct {
    MAPPING_FUNCTIONS(TOOLKIT_POINTER)
    const loaded_variant *variant;
    mapping mappings[FAMILY_MAX_BUFFERS];
} guard_pages;

#define CALL(pages, err, function, ...)                                                                                \
    cuda_check(&(pages)->variant->buffers->session->device.cuda, (pages)->function(__VA_ARGS__), #function, err)

static bool bind_functions(guard_pages *api, error *err) {
    void *library = toolkit_open((const char *[]){"libcuda.so.1", NULL}, err);
    return library MAPPING_FUNCTIONS(TOOLKIT_BIND);
}

static bool map_alone(const guard_pages *pages, size_t bytes, mapping *result, error *err) {
    CUmemLocation here = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = pages->variant->buffers->session->device.handle};
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = here};
    size_t page_bytes = 0;
    TRY(CALL(pages, err, cuMemGetAllocationGranularity, &page_bytes, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    result->bytes = roundup(MAX(bytes, 1), page_bytes);
    TRY(CALL(pages, err, cuMemAddressReserve, &result->reserved, result->bytes + 2 * margin_bytes, 0, 0, 0));

    CUmemGenericAllocationHandle memory = 0;
    CUdeviceptr start = result->reserved + margin_bytes;
    TRY(CALL(pages, err, cuMemCreate, &memory, result->bytes, &kind, 0));
    result->is_mapped = CALL(pages, err, cuMemMap, start, result->bytes, 0, memory, 0);
    pages->cuMemRelease(memory);
    return result->is_mapped && CALL(pages, err, cuMemSetAccess, start, result->bytes,
                                     &(CUmemAccessDesc){here, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1);
}

static void unmap(const guard_pages *pages, const mapping *mapping) {
    if (mapping->is_mapped) {
        pages->cuMemUnmap(mapping->reserved + margin_bytes, mapping->bytes);
    }
    if (mapping->reserved) {
        pages->cuMemAddressFree(mapping->reserved, mapping->bytes + 2 * margin_bytes);
    }
}

static bool gets_guard_pages(const buffer *buffer) {
    return buffer_is_operand(buffer) || buffer->role == ROLE_SCRATCH;
}

/* Copies the staged buffers into their mappings. Scratch is left out for the reference, which brings its own. */
static bool place(const guard_pages *pages, bool at_end, bool with_scratch, device_array *arrays, error *err) {
    const loaded_variant *variant = pages->variant;
    const problem_buffers *buffers = variant->buffers;
    const family *family = buffers->problem.family;
    TRY(case_run_stage(&(case_run){.buffers = buffers, .arrays = variant->arrays, .data = &buffers->cases[0]}, err));

    for (size_t i = 0; i < family->buffer_count; i++) {
        arrays[i] = (with_scratch ? variant->arrays : buffers->arrays)[i];
        if (arrays[i].address && gets_guard_pages(&family->buffers[i])) {
            const mapping *mapping = &pages->mappings[i];
            size_t bytes = device_array_bytes(arrays[i]);
            size_t slack = at_end ? mapping->bytes - roundup(bytes, (size_t)BEST_ALIGNMENT) : 0;
            arrays[i].address = mapping->reserved + margin_bytes + slack;
            TRY(device_copy(&buffers->session->device, arrays[i].address, variant->arrays[i].address, bytes, err));
        }
    }
    return true;
}

static bool try_edge(const check_subject *subject, const guard_pages *pages, bool at_end, error *err) {
    const problem_buffers *buffers = subject->variant->buffers;
    device_array arrays[FAMILY_MAX_BUFFERS];
    const family *family = buffers->problem.family;
    bool is_fair =
        family->external_reference || (family->default_is_reference && buffers->selection == CASES_AS_STATED);

    check_excuse_failures(subject, true);
    TRY(is_fair || (place(pages, at_end, false, arrays, err) && reference_run(buffers, arrays, &(garbage){0}, err)) ||
        error_prefix(err, "the reference faults when the memory around its buffers is unmapped"));
    TRY(place(pages, at_end, true, arrays, err));
    loaded_variant *guarded = loaded_variant_load_plan(buffers, subject->variant->plan, arrays, err);
    TRY(guarded);

    check_excuse_failures(subject, false);
    bool ok = loaded_variant_enqueue(guarded, err) && gpu_session_wait(buffers->session, err);
    loaded_variant_free(guarded);
    return ok || error_prefix(err, "it reads or writes %s of a buffer, and faults when that memory is unmapped",
                              at_end ? "past the end" : "before the start");
}

bool check_guard_pages(const check_subject *subject, check_result *result, error *err) {
    (void)result;
    const loaded_variant *variant = subject->variant;
    const family *family = variant->plan->family;
    if (variant->buffers->holds_addresses || variant->buffers->session->group) {
        return true;
    }

    guard_pages pages = {.variant = variant};
    check_excuse_failures(subject, true);
    bool ok = bind_functions(&pages, err);
    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        ok = !gets_guard_pages(&family->buffers[i]) ||
             map_alone(&pages, device_array_bytes(variant->arrays[i]), &pages.mappings[i], err);
    }
    ok = ok && try_edge(subject, &pages, true, err) && try_edge(subject, &pages, false, err);

    for (size_t i = 0; i < family->buffer_count; i++) {
        unmap(&pages, &pages.mappings[i]);
    }
    return ok;
}
