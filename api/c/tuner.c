/* The public functions: they check for NULL, and turn errors into statuses. */
#include "api/c/tuner.h"

#include <stdlib.h>

#include "api/c/call.h"
#include "api/c/family_cache.h"
#include "api/c/inference.h"
#include "api/c/plan_cache.h"
#include "api/c/signature.h"
#include "base/chars.h"
#include "base/version.h"
#include "kernels/model/shape.h"

#define GIVEN(pointer, err) ((pointer) || error_set(err, ERROR_INVALID, "%s: " #pointer " is NULL", __func__))

struct tuner_results {
    family_cache *families;
    plan_cache *plans;
};

static tuner_status to_status(bool ok, const error *err, tuner_error *told) {
    static const tuner_status statuses[] = {
        [ERROR_NONE] = TUNER_ERROR_SYSTEM,
        [ERROR_INVALID] = TUNER_ERROR_INVALID,
        [ERROR_USAGE] = TUNER_ERROR_INVALID,
        [ERROR_NOT_FOUND] = TUNER_ERROR_NOT_FOUND,
        [ERROR_UNAVAILABLE] = TUNER_ERROR_UNAVAILABLE,
        [ERROR_LIMIT] = TUNER_ERROR_LIMIT,
        [ERROR_DEVICE] = TUNER_ERROR_DEVICE,
        [ERROR_SYSTEM] = TUNER_ERROR_SYSTEM,
        [ERROR_TRANSPORT] = TUNER_ERROR_DEVICE,
    };
    if (ok) {
        return TUNER_OK;
    }
    if (told) {
        string_copy(told->message, sizeof told->message, err->message);
    }
    return statuses[err->code];
}

/* Gives the text to the caller, or frees it. */
static bool hand_over(bool ok, text *made, char **result, error *err) {
    text_append(made, "");
    ok = ok && text_check(made, err);
    if (!ok) {
        text_free(made);
    }
    if (result) {
        *result = made->data;
    }
    return ok;
}

static const char *or_empty(const char *string) {
    return string ? string : "";
}

const char *tuner_version(void) {
    return TUNER_VERSION;
}

tuner_status tuner_open(const char *path, tuner_results **results, tuner_error *failure) {
    error err = {0};
    if (!GIVEN(results, &err)) {
        return to_status(false, &err, failure);
    }

    tuner_results *opened = calloc(1, sizeof *opened);
    bool ok = (opened || error_out_of_memory(&err)) && (opened->families = family_cache_open(path, &err)) &&
              (opened->plans = plan_cache_create(&err));
    if (!ok) {
        tuner_close(opened);
    }
    *results = ok ? opened : NULL;
    return to_status(ok, &err, failure);
}

tuner_status tuner_check_server(const tuner_results *results, tuner_error *failure) {
    error err = {0};
    return to_status(GIVEN(results, &err) && family_cache_check_server(results->families, &err), &err, failure);
}

void tuner_close(tuner_results *results) {
    if (results) {
        plan_cache_free(results->plans);
        family_cache_close(results->families);
        free(results);
    }
}

tuner_status tuner_reload(tuner_results *results, const char *family, tuner_error *failure) {
    error err = {0};
    bool ok = GIVEN(results, &err) && GIVEN(family, &err) && family_cache_reload(results->families, family, &err);
    return to_status(ok, &err, failure);
}

static bool read_request(tuner_results *results, const char *family, bool needs_sources, const char *shape,
                         const char *options, request *result, error *err) {
    cached_family *found = family_cache_get(results->families, family, needs_sources, err);
    return found && request_read(found, or_empty(shape), or_empty(options), result, err);
}

tuner_status tuner_lookup(tuner_results *results, const char *family, const char *shape, const char *options,
                          char **json, tuner_error *failure) {
    error err = {0};
    request asked;
    found_answer found = {0};
    bool ok = GIVEN(results, &err) && GIVEN(family, &err) && GIVEN(json, &err);
    ok = ok && read_request(results, family, false, shape, options, &asked, &err) && request_detect_gpu(&asked, &err);
    ok = ok && family_cache_answer(asked.family, &asked.query, NULL, 0, &found, &err);
    return to_status(hand_over(ok, &found.json, json, &err), &err, failure);
}

tuner_status tuner_infer_shape(tuner_results *results, const char *family, const char *known, const tuner_array *inputs,
                               size_t input_count, char **shape, tuner_error *failure) {
    error err = {0};
    bool ok = GIVEN(results, &err) && GIVEN(family, &err) && GIVEN(shape, &err);
    ok = ok && (input_count == 0 || GIVEN(inputs, &err));

    const cached_family *found = ok ? family_cache_get(results->families, family, true, &err) : NULL;
    text written = {0};
    ok = found && infer_shape(found->family, or_empty(known), inputs, input_count, &written, &err);
    return to_status(hand_over(ok, &written, shape, &err), &err, failure);
}

tuner_status tuner_signature(tuner_results *results, const char *family, const char *options, char **json,
                             tuner_error *failure) {
    error err = {0};
    bool ok = GIVEN(results, &err) && GIVEN(family, &err) && GIVEN(json, &err);
    cached_family *found = ok ? family_cache_get(results->families, family, true, &err) : NULL;

    request asked;
    text written = {0};
    ok = found && request_read_options(found, or_empty(options), &asked, &err) &&
         signature_append_json(&asked, &written, &err);
    return to_status(hand_over(ok, &written, json, &err), &err, failure);
}

#define TYPE_NAMES(id, tensor_map, name, bytes, kind, fraction_bits, largest, tolerance, nccl, cuda, header, dtype,    \
                   ...)                                                                                                \
    " " name "=" dtype

const char *tuner_element_types(void) {
    return &ELEMENT_TYPES(TYPE_NAMES)[1];
}

tuner_status tuner_parse_extent(const char *name, const char *text, int64_t *extent, tuner_error *failure) {
    error err = {0};
    bool ok = GIVEN(name, &err) && GIVEN(text, &err) && GIVEN(extent, &err);
    return to_status(ok && shape_parse_extent(name, text, extent, &err), &err, failure);
}

void tuner_free(char *string) {
    free(string);
}

tuner_status tuner_prepare(tuner_results *results, const char *family, const char *shape, const char *options,
                           tuner_plan **plan, tuner_error *failure) {
    error err = {0};
    request asked;
    bool ok = GIVEN(results, &err) && GIVEN(family, &err) && GIVEN(plan, &err);
    ok = ok && read_request(results, family, true, shape, options, &asked, &err);
    tuner_plan *prepared = ok ? plan_cache_get(results->plans, &asked, &err) : NULL;
    if (plan) {
        *plan = prepared;
    }
    return to_status(prepared != NULL, &err, failure);
}

const char *tuner_plan_json(const tuner_plan *plan) {
    return plan ? text_string(&plan->json) : NULL;
}

size_t tuner_plan_scratch_bytes(const tuner_plan *plan) {
    return plan ? plan->best->plan->scratch_bytes : 0;
}

tuner_status tuner_run(tuner_plan *plan, const tuner_call *call, tuner_error *failure) {
    error err; /* Not cleared, for speed. */
    return to_status(GIVEN(plan, &err) && GIVEN(call, &err) && call_run(plan, call, &err), &err, failure);
}
