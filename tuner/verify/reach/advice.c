#include "tuner/verify/reach/advice.h"

#include <inttypes.h>
#include <stdlib.h>

#include "kernels/model/config.h"
#include "tuner/verify/reach/other_shapes.h"

/* A shape at which it cannot be tried is no failure. */
static bool fails_with(const check_runner *runner, shape base, size_t index, int64_t value, bool *fails, error *err) {
    const dimension *limits = &runner->problem.family->dimensions[index];
    shape_size size;
    base.values[index] = value;
    *fails = false;
    if (value < limits->min || value > limits->max || !other_shape_measure(runner, &base, &size)) {
        return true;
    }

    check_request request = other_shape_request(runner, &base);
    check_reply reply;
    request.is_optional = false;
    TRY(runner->run(runner->context, &request, &reply, err));
    *fails = verdict_is_failure(reply.verdict);
    return true;
}

/* It passes at one value and fails right beside it. From the widest multiple down, so that it fails only once. */
static bool describe_raggedness(const check_runner *runner, const shape *passed, size_t dimension, text *out,
                                error *err) {
    const char *name = runner->problem.family->dimensions[dimension].name;
    int64_t value = passed->values[dimension];
    int64_t side = value < runner->problem.family->dimensions[dimension].max ? 1 : -1;
    int64_t widest = tile_multiple_of(value);
    int64_t multiple = widest;

    for (bool fails = false; multiple > 1; multiple /= 2) {
        TRY(fails_with(runner, *passed, dimension, value + side * multiple / 2, &fails, err));
        if (fails) {
            break;
        }
    }

    bool fails_below = true;
    TRY(multiple < widest || value == 1 || fails_with(runner, *passed, dimension, value - 1, &fails_below, err));
    if (!fails_below) {
        text_printf(out, "%s <= %" PRId64, name, value);
    } else if (multiple > 1) {
        text_printf(out, "%s %% %" PRId64 " == 0", name, multiple);
    } else {
        text_printf(out, "%s == %" PRId64, name, value);
    }
    return true;
}

static void describe_volume(const family *family, const shape *passed, const shape *failed, text *out) {
    const char *separator = "";
    for (size_t i = 0; i < family->dimension_count; i++) {
        if (!family->dimensions[i].exact) {
            text_printf(out, "%s%s", separator, family->dimensions[i].name);
            separator = " * ";
        }
    }
    double volume = shape_volume(family, passed);
    text_printf(out, " %s %.0f", shape_volume(family, failed) > volume ? "<=" : ">=", volume);
}

bool advice_find_condition(const check_runner *runner, const shape *passed, const shape *failed, bool blames_all,
                           text *out, error *err) {
    const family *family = runner->problem.family;
    size_t differing = 0;
    for (size_t i = 0; i < family->dimension_count; i++) {
        differing += passed->values[i] != failed->values[i];
    }

    size_t start = out->length;
    for (size_t i = 0; i < family->dimension_count; i++) {
        int64_t good = passed->values[i];
        int64_t bad = failed->values[i];
        bool is_to_blame = good != bad;
        TRY(!is_to_blame || differing == 1 || blames_all || fails_with(runner, *passed, i, bad, &is_to_blame, err));
        if (!is_to_blame) {
            continue;
        }

        text_append(out, out->length > start ? " and " : "");
        if (tile_multiple_of(bad) < tile_multiple_of(good) && llabs(bad - good) <= good / 2) {
            TRY(describe_raggedness(runner, passed, i, out, err));
        } else {
            text_printf(out, "%s %s %" PRId64, family->dimensions[i].name, bad > good ? "<=" : ">=", good);
        }
    }
    if (out->length == start) {
        describe_volume(family, passed, failed, out);
    }
    return true;
}

void advice_spell_constraint(const family *family, const config *config, const char *condition, text *out) {
    for (size_t i = 0; i < family->parameter_count; i++) {
        value chosen = config_value(family, config, i);
        if (config->index[i] == family->default_config.index[i]) {
            continue;
        }
        const char *quote = chosen.kind == VALUE_STRING ? "'" : "";
        text_printf(out, "%s != %s", family->parameters[i].name, quote);
        value_format(chosen, out);
        text_printf(out, "%s or ", quote);
    }
    text_append(out, condition);
}
