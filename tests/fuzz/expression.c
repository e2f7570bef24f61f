/* An expression. Folding must not change it: with its names bound, or defined as constants, it gives the same. */
#include <stdlib.h>

#include "base/chars.h"
#include "kernels/expr/expr.h"
#include "tests/fuzz/target.h"

static const value counts[] = {{.kind = VALUE_INT, .integer = 3}, {.kind = VALUE_INT, .integer = 0}};
static const struct {
    const char *name;
    value meaning;
} known[] = {
    {"n", {.kind = VALUE_INT, .integer = 7}},
    {"zero", {.kind = VALUE_INT, .integer = 0}},
    {"least", {.kind = VALUE_INT, .integer = INT64_MIN}},
    {"half", {.kind = VALUE_FLOAT, .real = 0.5}},
    {"layout", {.kind = VALUE_STRING, .string = "chw"}},
    {"counts", {.kind = VALUE_LIST, .count = COUNT_OF(counts), .items = counts}},
};

/* Lists share their items, so a cheap one can be huge: this looks at the last alone. */
static bool look_alike(value a, value b) {
    if (a.kind != b.kind || a.kind != VALUE_LIST) {
        return a.kind == b.kind && value_equal(a, b);
    }
    return a.count == b.count && (a.count == 0 || look_alike(a.items[a.count - 1], b.items[a.count - 1]));
}

static error_code evaluate(const char *source, bool folded, arena *memory, value *result) {
    const scope *names = NULL;
    bindings bound = {0};
    error err = {0};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        bound.slots[i] = known[i].meaning;
        require(folded ? scope_add_definition(&names, known[i].name, expr_constant(known[i].meaning, memory, &err),
                                              memory, &err)
                       : scope_add_slot(&names, known[i].name, i, memory, &err));
    }

    const expr *parsed = expr_parse(source, names, memory, &err);
    bool ok = parsed && expr_evaluate(parsed, &bound, memory, result, &err);
    error_code code = ok ? ERROR_NONE : err.code;
    if (accepted(ok, err)) {
        accepted(expr_integer(parsed, &bound, &(int64_t){0}, &err), err);
    }
    return code;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *source = target_string(data, size);
    arena memory = {0};
    value plain;
    value folded;
    error_code plain_code = evaluate(source, false, &memory, &plain);
    error_code folded_code = evaluate(source, true, &memory, &folded);

    require(plain_code == folded_code || plain_code == ERROR_LIMIT || folded_code == ERROR_LIMIT);
    require(plain_code || folded_code || look_alike(plain, folded));
    arena_free(&memory);
    free(source);
    return 0;
}
