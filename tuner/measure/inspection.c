#include "tuner/measure/inspection.h"

#include "base/chars.h"
#include "tuner/measure/guarded.h"

#define NOTHING_FOUND UINT64_MAX

/* Of one buffer: the first fault in each guard band, and in its content. */
typedef struct {
    uint64_t before;
    uint64_t after;
    uint64_t inside;
} finding;

_Static_assert(FAMILY_MAX_BUFFERS * sizeof(finding) == INSPECTION_BYTES, "one finding for each buffer");

#define FINDING_AT(inspection, buffer, field)                                                                          \
    ((inspection)->findings + (buffer) * sizeof(finding) + offsetof(finding, field))

static buffer_role role_of(const inspection *inspection, size_t index) {
    return inspection->family->buffers[index].role;
}

/* What the buffer should hold after a run, or 0. */
static CUdeviceptr wanted_content(const inspection *inspection, size_t index) {
    return role_of(inspection, index) == ROLE_INPUT ? inspection->data->originals[index]
                                                    : inspection->data->expected[index];
}

static bool must_be_identical(const inspection *inspection, size_t index) {
    return role_of(inspection, index) == ROLE_INPUT || !element_is_float(inspection->arrays[index].type);
}

static bool probe_run(const inspection *inspection, size_t index, error *err) {
    const rig *rig = inspection->rig;
    device_array array = inspection->arrays[index];
    CUdeviceptr wanted = wanted_content(inspection, index);
    CUdeviceptr inside = FINDING_AT(inspection, index, inside);

    if (!guarded_probe(rig, array, FINDING_AT(inspection, index, before), FINDING_AT(inspection, index, after), err)) {
        return false;
    }
    if (wanted && must_be_identical(inspection, index)) {
        return probe_difference(rig->probes, array, wanted, inside, err);
    }
    return !wanted ||
           probe_error(rig->probes, array, wanted, inspection->data->absolute, inspection->data->relative, inside, err);
}

static bool probe_residuals(const inspection *inspection, size_t index, error *err) {
    return role_of(inspection, index) != ROLE_RESIDUAL ||
           probe_excess(inspection->rig->probes, inspection->arrays[index], FINDING_AT(inspection, index, inside), err);
}

static bool append_element(const inspection *inspection, CUdeviceptr start, element_type type, uint64_t position,
                           text *out, error *err) {
    uint64_t bytes = 0;
    size_t size = element_size(type);
    bool ok = device_read(&inspection->rig->device, &bytes, start + position * size, size, err);
    element_format(type, &bytes, out);
    return ok;
}

static bool explain_content(const inspection *inspection, size_t index, uint64_t found, text *out, error *err) {
    device_array array = inspection->arrays[index];
    buffer_role role = role_of(inspection, index);
    bool in_bytes = role != ROLE_RESIDUAL && must_be_identical(inspection, index);
    uint64_t position = in_bytes ? found / element_size(array.type) : found;

    text_printf(out, "%s%s[%llu] is ", role == ROLE_INPUT ? "it changed an input: " : "",
                inspection->family->buffers[index].name, (unsigned long long)position);
    if (!append_element(inspection, array.address, array.type, position, out, err)) {
        return false;
    }
    if (role == ROLE_RESIDUAL) {
        text_append(out, ", and the checker's bound is 1");
        return true;
    }
    text_append(out, ", expected ");
    return append_element(inspection, wanted_content(inspection, index), array.type, position, out, err);
}

static void explain_trespass(const inspection *inspection, size_t index, const finding *found, text *out) {
    device_array array = inspection->arrays[index];
    uint64_t size = element_size(array.type);
    long long position = found->after != NOTHING_FOUND
                             ? (long long)(array.count + found->after / size)
                             : (long long)(found->before / size) - GUARD_BYTES / (long long)size;
    text_printf(out, "it wrote %s[%lld], outside the buffer's %zu elements", inspection->family->buffers[index].name,
                position, array.count);
}

/* A write out of bounds comes first, since it can be the cause of any other fault. */
static bool explain(const inspection *inspection, const finding *findings, verdict *result, error *err) {
    size_t count = inspection->family->buffer_count;
    text reason = {0};
    bool ok = true;
    *result = (verdict){0};

    for (size_t i = 0; ok && i < count; i++) {
        if (findings[i].before != NOTHING_FOUND || findings[i].after != NOTHING_FOUND) {
            text_truncate(&reason, 0);
            explain_trespass(inspection, i, &findings[i], &reason);
            result->wrong = result->trespassed = true;
            ok = guarded_repair(inspection->rig, inspection->arrays[i], err);
        }
    }
    for (size_t i = 0; ok && !result->wrong && i < count; i++) {
        result->wrong = findings[i].inside != NOTHING_FOUND;
        ok = !result->wrong || explain_content(inspection, i, findings[i].inside, &reason, err);
    }

    if (result->wrong && inspection->family->case_count > 1) {
        text_printf(&reason, " (case %s)", inspection->data->input->name);
    }
    string_copy(result->reason, sizeof result->reason, text_string(&reason));
    text_free(&reason);
    return ok;
}

static bool inspect(const inspection *subject, bool (*probe)(const inspection *, size_t, error *), verdict *result,
                    error *err) {
    const rig *rig = subject->rig;
    size_t count = subject->family->buffer_count;
    bool ok = device_set(&rig->device, subject->findings, 0xFF, INSPECTION_BYTES, err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = !subject->arrays[i].address || probe(subject, i, err);
    }

    finding findings[FAMILY_MAX_BUFFERS];
    return ok && rig_wait(rig, err) && device_read(&rig->device, findings, subject->findings, sizeof findings, err) &&
           explain(subject, findings, result, err);
}

bool inspect_run(const inspection *inspection, verdict *result, error *err) {
    return inspect(inspection, probe_run, result, err);
}

bool inspect_residuals(const inspection *inspection, verdict *result, error *err) {
    return inspect(inspection, probe_residuals, result, err);
}
