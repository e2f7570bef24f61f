#include "tuner/measure/output_check.h"

#include "base/chars.h"
#include "tuner/measure/guarded.h"

#define NOTHING_FOUND UINT64_MAX

/* Of one buffer: the first fault in each guard band, and in its content. */
typedef struct {
    uint64_t before;
    uint64_t after;
    uint64_t inside;
} finding;

_Static_assert(FAMILY_MAX_BUFFERS * sizeof(finding) == OUTPUT_CHECK_BYTES, "one finding for each buffer");

#define FINDING_AT(check, buffer, field) ((check)->findings + (buffer) * sizeof(finding) + offsetof(finding, field))

static buffer_role role_of(const output_check *check, size_t index) {
    return check->family->buffers[index].role;
}

/* What the buffer should hold after a run, or 0. */
static CUdeviceptr wanted_content(const output_check *check, size_t index) {
    return role_of(check, index) == ROLE_INPUT ? check->data->originals[index] : check->data->expected[index];
}

static bool must_be_identical(const output_check *check, size_t index) {
    return role_of(check, index) == ROLE_INPUT || !element_is_float(check->arrays[index].type);
}

static bool probe_run(const output_check *check, size_t index, error *err) {
    const gpu_session *session = check->session;
    device_array array = check->arrays[index];
    CUdeviceptr wanted = wanted_content(check, index);
    CUdeviceptr inside = FINDING_AT(check, index, inside);

    if (!guarded_probe(session, array, FINDING_AT(check, index, before), FINDING_AT(check, index, after), err)) {
        return false;
    }
    if (wanted && must_be_identical(check, index)) {
        return probe_difference(session->probes, array, wanted, inside, err);
    }
    return !wanted ||
           probe_error(session->probes, array, wanted, check->data->absolute, check->data->relative, inside, err);
}

static bool probe_residuals(const output_check *check, size_t index, error *err) {
    return role_of(check, index) != ROLE_RESIDUAL ||
           probe_excess(check->session->probes, check->arrays[index], FINDING_AT(check, index, inside), err);
}

static bool append_element(const output_check *check, CUdeviceptr start, element_type type, uint64_t position,
                           text *out, error *err) {
    uint64_t bytes = 0;
    size_t size = element_size(type);
    bool ok = device_read(&check->session->device, &bytes, start + position * size, size, err);
    element_format(type, &bytes, out);
    return ok;
}

static bool explain_content(const output_check *check, size_t index, uint64_t found, text *out, error *err) {
    device_array array = check->arrays[index];
    buffer_role role = role_of(check, index);
    bool in_bytes = role != ROLE_RESIDUAL && must_be_identical(check, index);
    uint64_t position = in_bytes ? found / element_size(array.type) : found;

    text_printf(out, "%s%s[%llu] is ", role == ROLE_INPUT ? "it changed an input: " : "",
                check->family->buffers[index].name, (unsigned long long)position);
    if (!append_element(check, array.address, array.type, position, out, err)) {
        return false;
    }
    if (role == ROLE_RESIDUAL) {
        text_append(out, ", and the checker's bound is 1");
        return true;
    }
    text_append(out, ", expected ");
    return append_element(check, wanted_content(check, index), array.type, position, out, err);
}

static void explain_outside_write(const output_check *check, size_t index, const finding *found, text *out) {
    device_array array = check->arrays[index];
    uint64_t size = element_size(array.type);
    long long position = found->after != NOTHING_FOUND
                             ? (long long)(array.count + found->after / size)
                             : (long long)(found->before / size) - GUARD_BYTES / (long long)size;
    text_printf(out, "it wrote %s[%lld], outside the buffer's %zu elements", check->family->buffers[index].name,
                position, array.count);
}

/* A write out of bounds comes first, since it can be the cause of any other fault. */
static bool explain(const output_check *check, const finding *findings, check_result *result, error *err) {
    size_t count = check->family->buffer_count;
    text reason = {0};
    bool ok = true;
    *result = (check_result){0};

    for (size_t i = 0; ok && i < count; i++) {
        if (findings[i].before != NOTHING_FOUND || findings[i].after != NOTHING_FOUND) {
            text_truncate(&reason, 0);
            explain_outside_write(check, i, &findings[i], &reason);
            result->wrong = result->wrote_outside = true;
            ok = guarded_repair(check->session, check->arrays[i], err);
        }
    }
    for (size_t i = 0; ok && !result->wrong && i < count; i++) {
        result->wrong = findings[i].inside != NOTHING_FOUND;
        ok = !result->wrong || explain_content(check, i, findings[i].inside, &reason, err);
    }

    if (result->wrong && check->family->case_count > 1) {
        text_printf(&reason, " (case %s)", check->data->input->name);
    }
    string_copy(result->reason, sizeof result->reason, text_string(&reason));
    text_free(&reason);
    return ok;
}

static bool inspect(const output_check *subject, bool (*probe)(const output_check *, size_t, error *),
                    check_result *result, error *err) {
    const gpu_session *session = subject->session;
    size_t count = subject->family->buffer_count;
    bool ok = device_set(&session->device, subject->findings, 0xFF, OUTPUT_CHECK_BYTES, err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = !subject->arrays[i].address || probe(subject, i, err);
    }

    finding findings[FAMILY_MAX_BUFFERS];
    return ok && gpu_session_wait(session, err) &&
           device_read(&session->device, findings, subject->findings, sizeof findings, err) &&
           explain(subject, findings, result, err);
}

bool output_check_run(const output_check *check, check_result *result, error *err) {
    return inspect(check, probe_run, result, err);
}

bool output_check_residuals(const output_check *check, check_result *result, error *err) {
    return inspect(check, probe_residuals, result, err);
}
