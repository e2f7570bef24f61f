#include "tuner/measure/output_check.h"

#include <math.h>
#include <string.h>

#include "base/chars.h"
#include "tuner/measure/guarded.h"
#include "tuner/measure/mismatch.h"

static const double lenient_residual = 2;
static const double near_residual = 100;

#define FAULTS_AT(check, buffer, field)                                                                                \
    ((check)->faults + (buffer) * sizeof(buffer_faults) + offsetof(buffer_faults, field))

static buffer_role role_of(const output_check *check, size_t index) {
    return check->family->buffers[index].role;
}

static double residual_limit(const output_check *check) {
    return check->data->lenient ? lenient_residual : 1;
}

static bool probe_run(const output_check *check, size_t index, error *err) {
    const probes *probes = check->session->probes;
    const case_data *data = check->data;
    device_array array = check->arrays[index];
    CUdeviceptr inside = FAULTS_AT(check, index, inside);

    TRY(probe_bands(probes, array, GUARD_BYTES, garbage_around(check->garbage, index, array.type),
                    FAULTS_AT(check, index, before), err));
    if (role_of(check, index) == ROLE_INPUT) {
        return probe_difference(probes, array, data->originals[index], inside, err);
    }
    return !data->expected[index] || probe_error(probes, array, data->expected[index], data->padding[index],
                                                 data->device_bounds + index * sizeof(error_bound), inside, err);
}

static bool probe_residuals(const output_check *check, size_t index, error *err) {
    return role_of(check, index) != ROLE_RESIDUAL ||
           probe_excess(check->session->probes, check->arrays[index], residual_limit(check),
                        FAULTS_AT(check, index, inside), err);
}

static bool read_element(const output_check *check, CUdeviceptr start, element_type type, uint64_t position,
                         uint64_t *bits, error *err) {
    *bits = 0;
    return device_read(&check->session->device, bits, start + position * element_size(type), element_size(type), err);
}

static double from_complement(uint64_t complement) {
    uint64_t bits = ~complement;
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static double_text spell_element(element_type type, uint64_t bits) {
    double_text spelt;
    text out = {0};
    element_format(type, &bits, &out);
    string_copy(spelt.text, sizeof spelt.text, text_string(&out));
    text_free(&out);
    return spelt;
}

static mismatch_cause cause_in_result(const output_check *check, size_t index, uint64_t got, uint64_t wanted,
                                      double allowed) {
    const buffer *buffer = &check->family->buffers[index];
    element_type type = check->arrays[index].type;
    uint64_t ones = UINT64_MAX >> (64 - 8 * element_size(type));
    if (buffer->role == ROLE_OUTPUT && (got == (~wanted & ones) || (element_is_float(type) && got == ones))) {
        return MISMATCH_UNWRITTEN;
    }
    bool is_stated = buffer->tolerance.is_stated || check->data->input->tolerance.is_stated;
    return allowed == 0 && element_is_float(type) && is_stated ? MISMATCH_NOT_EXACT : MISMATCH_BEYOND_TOLERANCE;
}

static bool find_mismatch(const output_check *check, size_t index, uint64_t found, mismatch *result, error *err) {
    device_array array = check->arrays[index];
    const case_data *data = check->data;
    buffer_role role = role_of(check, index);
    *result = (mismatch){.cause = MISMATCH_RESIDUAL,
                         .index = role == ROLE_INPUT ? found / element_size(array.type) : found,
                         .allowed = residual_limit(check)};
    string_copy(result->buffer, sizeof result->buffer, check->family->buffers[index].name);

    uint64_t got = 0;
    TRY(read_element(check, array.address, array.type, result->index, &got, err));
    result->got = spell_element(array.type, got);
    if (role == ROLE_RESIDUAL) {
        return true;
    }

    uint64_t wanted = 0;
    const char *end = NULL;
    CUdeviceptr source = role == ROLE_INPUT ? data->originals[index] : data->expected[index];
    TRY(read_element(check, source, array.type, result->index, &wanted, err));
    result->expected = spell_element(array.type, wanted);
    result->allowed = error_bound_at(&data->bounds[index], string_to_double(result->expected.text, &end));
    result->cause =
        role == ROLE_INPUT ? MISMATCH_CHANGED_INPUT : cause_in_result(check, index, got, wanted, result->allowed);
    return true;
}

static void explain_outside_write(const output_check *check, size_t index, const buffer_faults *found, text *out) {
    device_array array = check->arrays[index];
    uint64_t size = element_size(array.type);
    long long position = found->after != NOTHING_FOUND
                             ? (long long)(array.count + found->after / size)
                             : (long long)(found->before / size) - GUARD_BYTES / (long long)size;
    text_printf(out, "it wrote %s[%lld], outside the buffer's %zu elements", check->family->buffers[index].name,
                position, array.count);
}

/* It is a near miss only if it is one in every buffer. */
static void weigh_errors(const output_check *check, const buffer_faults *faults, check_result *result) {
    result->is_near_miss = true;
    for (size_t i = 0; i < check->family->buffer_count; i++) {
        if (faults[i].inside.first == NOTHING_FOUND) {
            continue;
        }
        double excess = from_complement(faults[i].inside.excess_complement);
        double relative = from_complement(faults[i].inside.relative_complement);
        if (role_of(check, i) == ROLE_RESIDUAL || role_of(check, i) == ROLE_INPUT) {
            result->is_near_miss &= role_of(check, i) == ROLE_RESIDUAL && excess <= near_residual;
            continue;
        }
        result->is_near_miss &= error_is_near_miss(check->arrays[i].type, excess, relative);
        result->needed.absolute = fmax(result->needed.absolute, excess);
        result->needed.relative = fmax(result->needed.relative, check->data->bounds[i].stated.relative);
    }
}

/* A write out of bounds comes first, since it can be the cause of any other fault. */
static bool explain(const output_check *check, const buffer_faults *faults, check_result *result, error *err) {
    size_t count = check->family->buffer_count;
    text reason = {0};
    bool ok = true;
    *result = (check_result){0};

    for (size_t i = 0; !result->wrong && i < count; i++) {
        if (faults[i].before != NOTHING_FOUND || faults[i].after != NOTHING_FOUND) {
            explain_outside_write(check, i, &faults[i], &reason);
            result->wrong = result->wrote_outside = true;
        }
    }
    for (size_t i = 0; !result->wrong && i < count; i++) {
        if (faults[i].inside.first != NOTHING_FOUND) {
            mismatch found;
            ok = find_mismatch(check, i, faults[i].inside.first, &found, err);
            mismatch_append(&found, &reason);
            weigh_errors(check, faults, result);
            result->wrong = true;
        }
    }

    if (result->wrong && check->family->case_count > 1) {
        text_printf(&reason, " (case %s)", check->data->input->name);
    }
    string_copy(result->reason, sizeof result->reason, text_string(&reason));
    text_free(&reason);
    return ok;
}

static bool inspect(const output_check *check, bool (*probe)(const output_check *, size_t, error *),
                    check_result *result, error *err) {
    const gpu_session *session = check->session;
    buffer_faults faults[FAMILY_MAX_BUFFERS];
    size_t bytes = check->family->buffer_count * sizeof *faults;

    TRY(device_set(&session->device, check->faults, 0xFF, bytes, err));
    for (size_t i = 0; i < check->family->buffer_count; i++) {
        TRY(!check->arrays[i].address || probe(check, i, err));
    }
    TRY(gpu_session_wait(session, err));
    TRY(device_read(&session->device, faults, check->faults, bytes, err));
    return explain(check, faults, result, err);
}

bool output_check_run(const output_check *check, check_result *result, error *err) {
    return inspect(check, probe_run, result, err);
}

bool output_check_residuals(const output_check *check, check_result *result, error *err) {
    return inspect(check, probe_residuals, result, err);
}
