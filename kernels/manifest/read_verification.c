/* The keys `reference`, `checker`, `tolerance` and `cases`. */
#include <string.h>

#include "kernels/manifest/reader.h"

static bool read_bound(const reader *reader, const json_t *node, const char *key, double *result) {
    const json_t *member = json_object_get(node, key);
    *result = json_number_value(member);
    return !member || (json_is_number(member) && *result >= 0) ||
           reader_fail(reader, node, "a tolerance's \"%s\" must be a number, 0 or more", key);
}

static bool read_tolerance(const reader *reader, const json_t *object, tolerance *result) {
    json_t *node = NULL;
    if (!reader_member(reader, object, "tolerance", JSON_OBJECT, &node) || !node) {
        return !json_object_get(object, "tolerance");
    }

    const char *scale = NULL;
    result->is_stated = true;
    TRY(reader_object(reader, node, "a tolerance", "relative absolute of scale"));
    TRY(read_bound(reader, node, "relative", &result->relative));
    TRY(read_bound(reader, node, "absolute", &result->absolute));
    TRY(read_bound(reader, node, "scale", &result->scale));
    TRY(reader_string(reader, node, "of", &scale));

    result->scale_buffer = scale ? reader_find_buffer(reader, node, scale) : -1;
    if (result->scale_buffer < 0) {
        return !scale;
    }
    return reader->family->buffers[result->scale_buffer].role == ROLE_CHECK ||
           reader_fail(reader, node, "\"of\" must name a buffer with the role check");
}

/* After all the buffers, since "of" may name a later one. */
static bool read_buffer_tolerances(const reader *reader) {
    const family *family = reader->family;
    for (size_t i = 0; i < family->buffer_count; i++) {
        buffer *buffer = &family->buffers[i];
        const json_t *node = json_object_get(json_object_get(reader->root, "buffers"), buffer->name);
        TRY(read_tolerance(reader, node, &buffer->tolerance));
        if (buffer->tolerance.is_stated && !buffer_is_written(buffer)) {
            return reader_fail(reader, node, "%s has a tolerance, which only the roles output and inout take",
                               buffer->name);
        }
    }
    return true;
}

static bool read_case_fills(const reader *reader, const json_t *node, input_case *input) {
    json_t *fills = NULL;
    if (!reader_member(reader, node, "fill", JSON_OBJECT, &fills)) {
        return false;
    }

    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach(fills, name, member) {
        int found = reader_find_buffer(reader, fills, name);
        if (found < 0 || !read_fill(reader, fills, name, &input->fills[found])) {
            return false;
        }
        if (!buffer_is_read(&reader->family->buffers[found])) {
            return reader_fail(reader, fills, "%s has a fill, which only the roles input and inout take", name);
        }
    }
    return true;
}

static bool read_case_expected(const reader *reader, const json_t *node, input_case *input) {
    json_t *expected = NULL;
    bool ok = reader_member(reader, node, "expected", JSON_OBJECT, &expected);
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach(expected, name, member) {
        int found = ok ? reader_find_buffer(reader, expected, name) : -1;
        ok = found >= 0 &&
             read_expected(reader, expected, name, &reader->family->buffers[found], &input->expected[found]);
    }
    return ok;
}

static bool read_case(reader *reader, const json_t *node, input_case *input) {
    TRY(reader_object(reader, node, "a case", "name if fill expected steps tolerance"));
    TRY(reader_require(reader, node, "a case", "name"));
    TRY(reader_string(reader, node, "name", &input->name));
    TRY(reader_expr(reader, node, "if", reader->names, &input->condition));
    TRY(reader_forbid_parameters(reader, node, "a case", input->condition));

    TRY(read_case_fills(reader, node, input));
    TRY(read_case_expected(reader, node, input));
    TRY(read_steps(reader, node, "steps", true, &input->steps));
    return read_tolerance(reader, node, &input->tolerance);
}

static bool read_cases(reader *reader, tolerance common) {
    family *family = reader->family;
    json_t *list = NULL;
    if (!reader_member(reader, reader->root, "cases", JSON_ARRAY, &list)) {
        return false;
    }
    family->case_count = list ? json_array_size(list) : 1;
    if (family->case_count == 0 || family->case_count > FAMILY_MAX_CASES) {
        return reader_fail(reader, list, "a family has 1 to %d cases", FAMILY_MAX_CASES);
    }

    family->cases = arena_new(reader->arena, input_case, family->case_count, reader->err);
    bool ok = family->cases != NULL;
    for (size_t i = 0; ok && i < family->case_count; i++) {
        input_case *input = &family->cases[i];
        *input = (input_case){.name = "default", .tolerance = common};
        ok = (input->fills = arena_new(reader->arena, fill, family->buffer_count, reader->err)) &&
             (input->expected = arena_new(reader->arena, fill, family->buffer_count, reader->err));
        for (size_t j = 0; ok && j < family->buffer_count; j++) {
            input->fills[j] = family->buffers[j].fill;
            input->expected[j] = family->buffers[j].expected;
        }
        ok = ok && (!list || reader_recover(reader, read_case(reader, json_array_get(list, i), input)));
    }
    return ok;
}

static bool check_case_is_checked(const reader *reader, const input_case *input) {
    const family *family = reader->family;
    bool is_checked = family->checker.count > 0;
    for (size_t i = 0; i < family->buffer_count; i++) {
        fill_kind expected = input->expected[i].kind;
        if (!buffer_is_written(&family->buffers[i]) || expected == FILL_ANYTHING) {
            continue;
        }
        if (expected == FILL_DEFAULT && !family_has_reference(family) && family->checker.count == 0) {
            return reader_fail(
                reader, reader->root,
                "nothing unverified can win: add a \"reference\" or a \"checker\", say what is \"expected\" "
                "of %s, or trust the default configuration with \"reference\": \"default\"",
                family->buffers[i].name);
        }
        is_checked = true;
    }
    return is_checked ||
           reader_fail(reader, reader->root, "nothing unverified can win: every output may hold anything");
}

/* A check that looks at nothing would let every variant pass. */
static bool check_something_is_checked(const reader *reader) {
    const family *family = reader->family;
    bool has_role[ROLE_COUNT] = {false};
    for (size_t i = 0; i < family->buffer_count; i++) {
        has_role[family->buffers[i].role] = true;
    }

    if (!has_role[ROLE_OUTPUT] && !has_role[ROLE_INOUT]) {
        return reader_fail(reader, reader_place(reader, reader->root, "buffers"),
                           "no buffer has the role output or inout");
    }
    for (size_t i = 0; i < family->case_count; i++) {
        if (!check_case_is_checked(reader, &family->cases[i])) {
            return false;
        }
    }
    return has_role[ROLE_RESIDUAL] == (family->checker.count > 0) ||
           reader_fail(reader, reader_place(reader, reader->root, "checker"),
                       "a checker and a buffer with the role residual need each other");
}

static bool read_external_reference(const reader *reader, const json_t *node) {
    const json_t *root = reader->root;
    TRY(reader_object(reader, node, "a reference that is not a list of steps", "external"));
    TRY(reader_require(reader, node, "a reference that is not a list of steps", "external"));
    TRY(reader_string(reader, node, "external", &reader->family->external_reference));
    return !(json_object_get(root, "cases") || json_object_get(root, "ranks")) ||
           reader_fail(reader, node,
                       "an external reference supplies the inputs for one GPU, so it takes no \"cases\" or \"ranks\"");
}

static bool read_reference(reader *reader) {
    family *family = reader->family;
    const json_t *node = json_object_get(reader->root, "reference");
    if (json_is_object(node)) {
        return read_external_reference(reader, node);
    }
    if (!json_is_string(node)) {
        return read_steps(reader, reader->root, "reference", true, &family->reference);
    }

    family->default_is_reference = true;
    family->reference = family->steps;
    return string_equal(json_string_value(node), "default") ||
           reader_fail(reader, node, "\"reference\" must be a list of steps, or \"default\"");
}

bool read_verification(reader *reader) {
    family *family = reader->family;
    tolerance common = {.scale_buffer = -1};
    TRY(reader_recover(reader, read_reference(reader)));
    TRY(reader_recover(reader, read_steps(reader, reader->root, "checker", true, &family->checker)));
    TRY(reader_recover(reader, read_tolerance(reader, reader->root, &common)));
    TRY(reader_recover(reader, read_buffer_tolerances(reader)));
    TRY(read_cases(reader, common));
    return family->steps.count == 0 || reader_mistake_count(reader) > 0 || check_something_is_checked(reader);
}
