#include "tests/properties/families.h"

#include <sys/param.h>

#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "tests/db/fixture.h"
#include "tests/properties/expressions.h"

typedef struct {
    const char *name;
    const char *definition;
    bool is_number;
} member;

static const member dimensions[] = {
    {"n", "{}", true},
    {"world", "{`exact`: true, `max`: 2, `default`: 1}", true},
    {"layout", "{`choices`: [`row`, `column`]}", false},
    {"m", "{`min`: 0}", true},
};

static const member parameters[] = {
    {"TILE", "[2, 1, 3, 4, 6, 8]", true},
    {"STAGES", "`range(1, 5)`", true},
    {"SHIFT", "[0, -1, 8589934592]", true},
    {"SCALE", "[0.5, 0.1, 2.0]", true},
    {"FAST", "[false, true]", true},
    {"ONLY", "[3]", true},
    {"TYPE", "[`float`, `pair<int, half>`]", false},
};

typedef struct {
    const char *names[1 + COUNT_OF(dimensions) + COUNT_OF(parameters)];
    vocabulary words;
} name_scope;

/* Appends some of the members, in a random rotation, and brings their names into scope. */
static void draw_members(rng *rng, const member *members, size_t count, size_t most, name_scope *scope, text *out) {
    size_t first = rng_below(rng, count);
    for (size_t i = 0, taken = 0; i < count && taken < most; i++) {
        const member *next = &members[(first + i) % count];
        if (draw_one_in(rng, 4)) {
            continue;
        }
        text_printf(out, "%s`%s`: %s", taken++ > 0 ? ", " : "", next->name, next->definition);
        if (next->is_number) {
            scope->names[scope->words.number_count++] = next->name;
        } else if (members == dimensions) {
            scope->words.word = next->name;
        }
    }
}

/* Wholly random ones mostly hold everywhere or nowhere, so most are of the kinds that people write. */
static const char *draw_constraint(rng *rng, const vocabulary *words) {
    const char *a = words->numbers[rng_below(rng, words->number_count)];
    const char *b = words->numbers[rng_below(rng, words->number_count)];
    const char *c = words->numbers[rng_below(rng, words->number_count)];
    switch (rng_below(rng, 7)) {
    case 0:
        return test_format("%s %% %s == 0 or %s > 4", a, b, c);
    case 1:
        return test_format("%s * 49152 <= shared_memory_limit or %s > 100", a, a);
    case 2:
        return test_format("%s < 3 or compute_capability >= 90 and %s / 4 < sm_count", a, b);
    case 3:
        return test_format("%s + 1 != %s <= 50 * %s + 100", a, b, c);
    case 4:
        return test_format("%s != 2 and %s != 4", a, b);
    default:
        return test_format("%s or %s > 2", draw_expression(rng, words, 2), a);
    }
}

family *draw_family(rng *rng, const char *name) {
    name_scope scope = {.names = {"sm_count"}};
    scope.words = (vocabulary){scope.names, 1, .fixed_lists = true};

    text members = {0};
    text_append(&members, "`shape`: {");
    draw_members(rng, dimensions, COUNT_OF(dimensions), 4, &scope, &members);
    text_append(&members, "}, `parameters`: {");
    draw_members(rng, parameters, COUNT_OF(parameters), 5, &scope, &members);
    text_append(&members, "}, `constraints`: [");
    for (int left = draw_between(rng, 0, 4); left > 0; left--) {
        text_printf(&members, "`%s`%s", draw_constraint(rng, &scope.words), left > 1 ? ", " : "");
    }
    text_append(&members, "]");

    family *drawn = fixture_family(name, members.data);
    text_free(&members);
    return drawn;
}

shape draw_shape(rng *rng, const family *family) {
    static const int64_t extents[] = {0, 1, 4, 6, 7, 12, 24, 96, 600, 2147483904, INT64_MAX};
    shape drawn = {{0}};
    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        int64_t extent = draw_from(rng, extents);
        drawn.values[i] = dimension->choices ? (int64_t)rng_below(rng, dimension->choice_count)
                                             : MIN(MAX(extent, dimension->min), dimension->max);
    }
    return drawn;
}

config draw_config(rng *rng, const family *family) {
    config drawn = {{0}};
    for (size_t i = 0; i < family->parameter_count; i++) {
        drawn.index[i] = (uint16_t)rng_below(rng, family->parameters[i].value_count);
    }
    return drawn;
}

const char *typed_shape(const family *family, const shape *shape) {
    text typed = {0};
    shape_format(family, shape, &typed);
    return test_keep(&typed);
}

const char *typed_config(const family *family, const config *config) {
    text typed = {0};
    config_format(family, config, &typed);
    return test_keep(&typed);
}
