#include "db/lookup/query.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"

typedef enum {
    FIELD_GPU,
    FIELD_WHOLE_NAME,
    FIELD_CC,
    FIELD_SM_COUNT,
    FIELD_SHARED_MEMORY_LIMIT,
    FIELD_L2,
    FIELD_INTERCONNECT,
    FIELD_ALIGNMENT,
    FIELD_REVISION,
    FIELD_COUNT
} field;
static const char *const field_names[FIELD_COUNT] = {
    "gpu", "whole_name", "cc", "sm_count", "shared_memory_limit", "l2", "interconnect", "alignment", "revision",
};

bool query_has_field(const char *name) {
    return string_index(name, field_names, FIELD_COUNT) >= 0;
}

static bool parse_count(const char *name, const char *typed, int *result, error *err) {
    size_t digits = strspn(typed, "0123456789");
    *result = digits <= 9 && typed[digits] == '\0' ? (int)strtol(typed, NULL, 10) : 0;
    return *result > 0 || error_set(err, ERROR_INVALID, "%s must be a whole number from 1 to %d, not \"%s\"", name,
                                    QUERY_MAX_COUNT, typed);
}

bool query_parse_interconnect(const char *typed, interconnect *result, error *err) {
    int link = string_index(typed, interconnect_names, INTERCONNECT_SHARED_GPU);
    *result = link < 0 ? INTERCONNECT_NONE : (interconnect)link;
    return link >= 0 ||
           error_set(err, ERROR_INVALID, "interconnect is nvlink, pcie, host or unknown, not \"%s\"", typed);
}

bool query_fits_revision(const query *query, const family *current) {
    return !query->revision || string_equal(query->revision, "current") ||
           string_equal(query->revision, current->revision_id.hex);
}

static bool parse_field(query *query, const char *name, const char *typed, error *err) {
    int state = 0;
    switch (string_index(name, field_names, FIELD_COUNT)) {
    case FIELD_GPU:
        query->gpu.name = typed;
        return (typed[0] && strlen(typed) < sizeof((gpu_model){0}).name) ||
               error_set(err, ERROR_INVALID, "a GPU's name has 1 to %zu bytes", sizeof((gpu_model){0}).name - 1);
    case FIELD_WHOLE_NAME:
        query->whole_name = string_equal(typed, "true");
        return query->whole_name || string_equal(typed, "false") ||
               error_set(err, ERROR_INVALID, "whole_name is true or false, not \"%s\"", typed);
    case FIELD_CC:
        return gpu_parse_capability(typed, &query->gpu.compute_capability, err);
    case FIELD_SM_COUNT:
        return parse_count(name, typed, &query->gpu.sm_count, err);
    case FIELD_SHARED_MEMORY_LIMIT:
        return parse_count(name, typed, &query->gpu.shared_memory_limit, err);
    case FIELD_L2:
        state = string_index(typed, l2_state_names, L2_STATE_COUNT);
        query->l2 = state < 0 ? L2_COLD : (l2_state)state;
        return state >= 0 || error_set(err, ERROR_INVALID, "l2 is cold or warm, not \"%s\"", typed);
    case FIELD_INTERCONNECT:
        return query_parse_interconnect(typed, &query->interconnect, err);
    case FIELD_ALIGNMENT:
        TRY(parse_count(name, typed, &query->alignment, err));
        return (query->alignment & (query->alignment - 1)) == 0 ||
               error_set(err, ERROR_INVALID, "alignment is a power of two, in bytes, not %s", typed);
    case FIELD_REVISION:
        query->revision = typed;
        return typed[0] || error_set(err, ERROR_INVALID, "a revision is the start of its id, or current");
    default:
        return error_set(err, ERROR_INVALID, "a query has no field \"%s\"", name);
    }
}

bool query_set_field(query *query, const char *name, const char *typed, error *err) {
    return parse_field(query, name, typed, err) || error_blame(err, name);
}
