#include "tuner/draft/used_constants.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"

/* The length of the scopes that both begin with. */
static size_t shared_scope(const char *a, const char *b) {
    size_t shared = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++) {
        shared = a[i] == ':' ? i + 1 : shared;
    }
    return shared;
}

/* Files often keep each version of a kernel in a namespace of its own, with the same names in all. */
static bool is_shadowed(const function_definition *user, const char *scope, const char *other_scope) {
    size_t shared = shared_scope(scope, user->scope);
    return shared < shared_scope(other_scope, user->scope) && !function_mentions(user, cpp_first(scope + shared));
}

static bool calls(const file_contents *contents, const function_definition *user, const function_definition *callee) {
    bool is_called = function_mentions(user, callee->name);
    bool encloses_user = string_starts_with(user->scope, callee->scope);
    for (size_t i = 0; is_called && !encloses_user && i < contents->functions.count; i++) {
        const function_definition *other = &contents->functions.items[i];
        is_called = !cpp_equal(other->name, callee->name) || !is_shadowed(user, callee->scope, other->scope);
    }
    return is_called;
}

static bool reads(const file_contents *contents, const function_definition *user, const constant_definition *constant) {
    bool is_read = function_mentions(user, constant->name);
    for (size_t i = 0; is_read && constant->kind != CONSTANT_MACRO && i < contents->constants.count; i++) {
        const constant_definition *other = &contents->constants.items[i];
        bool is_visible = cpp_equal(other->name, constant->name) && string_starts_with(user->scope, other->scope);
        is_read = !is_visible || !is_shadowed(user, constant->scope, other->scope);
    }
    return is_read;
}

static void mark_reached(const file_contents *contents, size_t index, bool *reached) {
    const function_definition *functions = contents->functions.items;
    reached[index] = true;
    for (size_t i = 0; i < contents->functions.count; i++) {
        if (!reached[i] && calls(contents, &functions[index], &functions[i])) {
            mark_reached(contents, i, reached);
        }
    }
}

static bool is_inside(const constant_definition *constant, const function_definition *function) {
    return string_starts_with(constant->scope, function->scope) &&
           cpp_equal(cpp_first(constant->scope + strlen(function->scope)), function->name);
}

static bool is_used(const file_contents *contents, const constant_definition *constant, const bool *reached) {
    const function_definition *functions = contents->functions.items;
    bool is_local = false;
    for (size_t i = 0; constant->kind != CONSTANT_MACRO && i < contents->functions.count; i++) {
        if (is_inside(constant, &functions[i]) && reached[i]) {
            return true;
        }
        is_local |= is_inside(constant, &functions[i]);
    }
    for (size_t i = 0; !is_local && i < contents->functions.count; i++) {
        if (reached[i] && reads(contents, &functions[i], constant)) {
            return true;
        }
    }
    return false;
}

bool used_constants_find(const file_contents *contents, const function_definition *function, used_constant_list *result,
                         error *err) {
    bool *reached = calloc(contents->functions.count, sizeof *reached);
    TRY(reached || error_out_of_memory(err));
    mark_reached(contents, (size_t)(function - contents->functions.items), reached);

    bool ok = true;
    for (size_t i = 0; ok && i < contents->constants.count; i++) {
        used_constant found = {.definition = &contents->constants.items[i]};
        if (constant_integer(found.definition, &found.value) && is_used(contents, found.definition, reached)) {
            ok = array_push(result, found, err);
        }
    }
    free(reached);
    return ok;
}
