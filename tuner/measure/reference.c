#include "tuner/measure/reference.h"

#include <math.h>
#include <string.h>

#include "kernels/model/fill.h"
#include "kernels/plan/content.h"
#include "tuner/measure/external.h"
#include "tuner/measure/guarded.h"
#include "tuner/measure/loaded_variant.h"

static const buffer *buffer_at(const problem_buffers *buffers, size_t index) {
    return &buffers->problem.family->buffers[index];
}

/* It is loaded for each run, so that it carries nothing from one to the next. */
static bool run_plan(const problem_buffers *buffers, const plan *plan, const device_array *arrays,
                     const garbage *garbage, error *err) {
    if (plan->steps.count == 0) {
        return true;
    }
    loaded_variant *loaded = loaded_variant_load_plan(buffers, plan, arrays, err);
    bool ok = loaded && loaded_variant_poison_chip(loaded, garbage, err) && loaded_variant_enqueue(loaded, err) &&
              gpu_session_wait(buffers->session, err);
    loaded_variant_free(loaded);
    return ok;
}

bool reference_run(const problem_buffers *buffers, const device_array *arrays, const garbage *garbage, error *err) {
    return buffers->problem.family->external_reference
               ? external_compute(buffers, arrays, err)
               : run_plan(buffers, buffers->plans.plans[PLAN_REFERENCE], arrays, garbage, err);
}

bool reference_check(const problem_buffers *buffers, const case_data *data, garbage garbage, check_result *result,
                     error *err) {
    case_run run = {buffers, buffers->arrays, data, garbage};
    return case_run_stage(&run, err) && reference_run(buffers, buffers->arrays, &garbage, err) &&
           case_run_judge(&run, result, err);
}

/* Queues a copy of the buffer as it is now. */
static bool snapshot(const problem_buffers *buffers, size_t index, CUdeviceptr *copy, error *err) {
    const device *device = &buffers->session->device;
    size_t bytes = device_array_bytes(buffers->arrays[index]);
    TRY(*copy || device_allocate(device, bytes, copy, err));
    return device_copy(device, *copy, buffers->arrays[index].address, bytes, err);
}

/* Makes as many elements as the buffer has on the host, and copies them to `address`. */
static bool upload(const problem_buffers *buffers, size_t index, const fill *fill, element_type type,
                   CUdeviceptr address, error *err) {
    size_t count = buffers->arrays[index].count;
    plan_buffer sized = {.type = type, .count = count, .bytes = count * element_size(type)};
    content made;
    bool ok = content_make(&buffers->problem, fill, &sized, &made, err) &&
              device_write(&buffers->session->device, address, made.elements, sized.bytes, err) &&
              gpu_session_wait(buffers->session, err);
    text_free(&made.storage);
    return ok || error_prefix(err, "%s", buffer_at(buffers, index)->name);
}

static bool fill_as_stated(filled_input *filled, size_t case_index, size_t index, bool is_varied, rng *seeds,
                           error *err) {
    const problem_buffers *buffers = filled->buffers;
    const input_case *input = buffers->plans.cases[case_index];
    TRY(fill_evaluate(&buffers->problem, &input->fills[index], &filled->fill, err) ||
        error_prefix(err, "%s", filled->buffer->name));
    filled->fill = filled->fill.kind == FILL_DEFAULT ? fill_assumed(filled->array.type) : filled->fill;

    if (!filled->fill.file && !filled->fill.formula) {
        filled->seed = rng_next(seeds);
        return probe_fill(buffers->session->probes, filled->array, filled->fill, filled->seed, err);
    }
    if (is_varied && input->steps.count == 0) {
        return device_copy(&buffers->session->device, filled->array.address,
                           buffers->cases[case_index].originals[index], device_array_bytes(filled->array), err);
    }
    return upload(buffers, index, &filled->fill, filled->array.type, filled->array.address, err);
}

static bool fill_input(const problem_buffers *buffers, size_t case_index, size_t index,
                       const input_variation *variation, rng *seeds, case_data *data, error *err) {
    filled_input filled = {buffers, buffer_at(buffers, index), buffers->arrays[index], .fill = data->fills[index]};
    if (buffers->problem.family->external_reference) {
        filled.seed = rng_next(seeds);
    } else {
        TRY(fill_as_stated(&filled, case_index, index, variation != NULL, seeds, err));
        data->fills[index] = filled.fill;
    }
    return !variation || !variation->change || variation->change(&filled, err);
}

static bool make_inputs(const problem_buffers *buffers, size_t case_index, const input_variation *variation,
                        case_data *data, error *err) {
    const family *family = buffers->problem.family;
    uint64_t seed = variation ? variation->seed : 0;
    rng seeds = {case_index + ((size_t)family->ranks.rank + seed * FAMILY_MAX_RANKS) * FAMILY_MAX_CASES};
    TRY(!family->external_reference || external_make_inputs(buffers, seed, data->fills, err));
    for (size_t i = 0; i < family->buffer_count; i++) {
        TRY(!buffer_is_read(buffer_at(buffers, i)) || fill_input(buffers, case_index, i, variation, &seeds, data, err));
    }

    TRY(run_plan(buffers, buffers->plans.plans[PLAN_FIRST_CASE + case_index], buffers->arrays, &(garbage){0}, err));
    for (size_t i = 0; i < family->buffer_count; i++) {
        TRY(!buffer_is_read(buffer_at(buffers, i)) || snapshot(buffers, i, &data->originals[i], err));
    }
    return gpu_session_wait(buffers->session, err);
}

/* What the manifest expects of a buffer comes before what the reference has just written there. */
static bool keep_expected(const problem_buffers *buffers, size_t index, bool is_varied, case_data *data, error *err) {
    const family *family = buffers->problem.family;
    const buffer *buffer = buffer_at(buffers, index);
    const fill *stated = &data->input->expected[index];
    device_array array = buffers->arrays[index];

    if (buffer->role == ROLE_CHECK) { /* The case's steps, the reference and the checker may pass things on in it. */
        bool is_needed = data->input->steps.count > 0 || (family->checker.count > 0 && family->reference.count > 0);
        return !is_needed || snapshot(buffers, index, &data->originals[index], err);
    }
    if (!buffer_is_written(buffer) || stated->kind == FILL_ANYTHING) {
        return true;
    }
    if (stated->kind == FILL_DEFAULT || is_varied) {
        return !family_has_reference(family) || snapshot(buffers, index, &data->expected[index], err);
    }
    TRY(device_allocate(&buffers->session->device, device_array_bytes(array), &data->expected[index], err));
    return upload(buffers, index, stated, array.type, data->expected[index], err);
}

static bool mark_padding(const problem_buffers *buffers, size_t index, case_data *data, error *err) {
    const device *device = &buffers->session->device;
    const fill *where = &buffer_at(buffers, index)->padding.where;
    size_t count = buffers->arrays[index].count;
    TRY(device_allocate(device, count, &data->padding[index], err));
    return where->formula ? upload(buffers, index, where, ELEMENT_U8, data->padding[index], err)
                          : device_set(device, data->padding[index], 0, count, err);
}

/* Large numbers around the buffers make the reference fail on bad indices, before any variant does. */
static garbage garbage_for_second_run(const problem_buffers *buffers) {
    garbage_kind kind = problem_buffers_may_hold_bad_indices(buffers) ? GARBAGE_HIGH : GARBAGE_MILD;
    return (garbage){kind, .spared_contents = UINT64_MAX, .spares_chip = true};
}

/* Runs the reference once more, on outputs of zeros where the first run had all ones. */
static bool run_from_zeros(const case_run *run, error *err) {
    const problem_buffers *buffers = run->buffers;
    TRY(case_run_stage(run, err));
    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        device_array array = buffers->arrays[i];
        TRY(buffer_at(buffers, i)->role != ROLE_OUTPUT ||
            device_set(&buffers->session->device, array.address, 0, device_array_bytes(array), err));
    }
    return reference_run(buffers, buffers->arrays, &run->garbage, err);
}

/* After run_from_zeros. Only padding may be left unwritten. */
static bool find_unwritten(const problem_buffers *buffers, size_t index, case_data *data, error *err) {
    const buffer *buffer = buffer_at(buffers, index);
    uint64_t first = NOTHING_FOUND;
    TRY(probe_unwritten(buffers->session->probes, data->expected[index], buffers->arrays[index], data->padding[index],
                        buffer->padding.is_unwritten, &first, err));
    data->reference_faulted = first != NOTHING_FOUND;
    return first == NOTHING_FOUND ||
           error_set(err, ERROR_INVALID,
                     "it must write every element of each output, but leaves %s[%llu] unwritten. If that is padding, "
                     "give the buffer \"padding\": \"unwritten\", or a formula such as \"padding\": \"i >= %llu\"",
                     buffer->name, (unsigned long long)first, (unsigned long long)first);
}

static bool read_scale(const problem_buffers *buffers, const tolerance *given, double *scale, error *err) {
    if (given->scale_buffer < 0) {
        return true;
    }
    device_array array = buffers->arrays[given->scale_buffer];
    *scale = NAN;
    TRY(array.type != ELEMENT_F64 || array.count == 0 ||
        device_read(&buffers->session->device, scale, array.address, sizeof *scale, err));
    return (isfinite(*scale) && *scale >= 0) ||
           error_set(err, ERROR_INVALID, "%s must begin with a finite f64, 0 or more, for the tolerance",
                     buffer_at(buffers, (size_t)given->scale_buffer)->name);
}

static bool set_bounds(const problem_buffers *buffers, case_data *data, error *err) {
    const gpu_session *session = buffers->session;
    size_t count = buffers->problem.family->buffer_count;
    for (size_t i = 0; i < count; i++) {
        if (!data->expected[i]) {
            continue;
        }
        const buffer *buffer = buffer_at(buffers, i);
        const tolerance *given = buffer->tolerance.is_stated ? &buffer->tolerance : &data->input->tolerance;
        device_array expected = {data->expected[i], buffers->arrays[i].type, buffers->arrays[i].count, 0};
        double of = 0;
        magnitudes found;
        TRY(read_scale(buffers, given, &of, err));
        TRY(probe_magnitudes(session->probes, expected, 0, data->padding[i], &found, err));
        data->bounds[i] = error_bound_of(given, of, expected.type, &found, data->lenient);
        data->expects_nan[i] = found.nans > 0;
        data->expects_only_nan[i] = found.nans > 0 && found.nans == (double)expected.count;

        if (buffer->role == ROLE_INOUT && element_is_float(expected.type) && given->scale == 0 &&
            given->scale_buffer < 0) {
            TRY(probe_magnitudes(session->probes, expected, data->originals[i], data->padding[i], &found, err));
            error_bound_mind_changes(&data->bounds[i], expected.type, &found);
        }
    }
    TRY(device_allocate(&session->device, sizeof data->bounds, &data->device_bounds, err));
    return device_write(&session->device, data->device_bounds, data->bounds, count * sizeof *data->bounds, err);
}

/* A second run exposes a reference that skips elements or is not repeatable. An external one is costly, and skips none.
 */
static bool make_expected(const problem_buffers *buffers, bool is_varied, case_data *data, error *err) {
    const family *family = buffers->problem.family;
    case_run run = {.buffers = buffers, .arrays = buffers->arrays, .data = data};
    bool is_computed = family_has_reference(family);
    bool runs_twice = is_computed && !(family->external_reference && data->lenient);

    TRY(!is_computed || (case_run_stage(&run, err) && reference_run(buffers, buffers->arrays, &run.garbage, err)));
    for (size_t i = 0; i < family->buffer_count; i++) {
        const padding *padding = &buffer_at(buffers, i)->padding;
        TRY(keep_expected(buffers, i, is_varied, data, err));
        TRY(!(padding->is_unwritten || padding->where.formula) || mark_padding(buffers, i, data, err));
    }

    run.garbage = garbage_for_second_run(buffers);
    TRY(!runs_twice || run_from_zeros(&run, err));
    for (size_t i = 0; family->reference.count > 0 && i < family->buffer_count; i++) {
        TRY(buffer_at(buffers, i)->role != ROLE_OUTPUT || !data->expected[i] || find_unwritten(buffers, i, data, err));
    }
    TRY(set_bounds(buffers, data, err));

    check_result own = {0};
    TRY(!runs_twice || case_run_judge(&run, &own, err));
    return !own.wrong ||
           error_set(err, own.wrote_outside ? ERROR_DEVICE : ERROR_INVALID, "it fails its own check: %s", own.reason);
}

bool case_data_make(const problem_buffers *buffers, size_t case_index, const input_variation *variation,
                    case_data *result, error *err) {
    const family *family = buffers->problem.family;
    *result = (case_data){
        .input = buffers->plans.cases[case_index],
        .lenient = variation || buffers->selection != CASES_AS_STATED,
        .is_unjudged = variation && variation->inputs_only,
    };
    if (!make_inputs(buffers, case_index, variation, result, err)) {
        return family->external_reference ? error_prefix(err, "the inputs")
                                          : error_prefix(err, "the inputs of case %s", result->input->name);
    }
    if (result->is_unjudged || make_expected(buffers, variation != NULL, result, err)) {
        return true;
    }
    result->reference_faulted |= err->code == ERROR_DEVICE;
    return !family_has_reference(family)
               ? error_prefix(err, "the expected outputs of case %s", result->input->name)
               : error_prefix(err, "the reference%s",
                              family->default_is_reference ? ", which is the default configuration" : "");
}

void case_data_free(const problem_buffers *buffers, case_data *data) {
    const device *device = &buffers->session->device;
    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        device_free(device, data->originals[i]);
        device_free(device, data->expected[i]);
        device_free(device, data->padding[i]);
    }
    device_free(device, data->device_bounds);
    memset(data, 0, sizeof *data);
}
