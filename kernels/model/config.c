#include "kernels/model/config.h"

#include <string.h>
#include <strings.h>

#include "base/chars.h"
#include "kernels/expr/value_json.h"
#include "kernels/model/assignments.h"

enum {
    VALUES_SHOWN = 16
};

typedef struct {
    const family *family;
    config config;
    bool given[FAMILY_MAX_PARAMETERS];
} config_builder;

int config_find_parameter(const family *family, const char *name, error *err) {
    int found = family_find_parameter(family, name);
    if (found < 0) {
        suggestion guess = {.wrong = name};
        for (size_t i = 0; i < family->parameter_count; i++) {
            suggestion_offer(&guess, family->parameters[i].name);
        }
        error_set(err, ERROR_INVALID, "%s has no parameter \"%s\"%s", family->name, name, guess.hint);
        error_blame(err, name);
    }
    return found;
}

bool parameter_find_value(const parameter *parameter, value wanted, uint16_t *index, error *err) {
    for (size_t i = 0; i < parameter->value_count; i++) {
        if (value_equal(parameter->values[i], wanted)) {
            *index = (uint16_t)i;
            return true;
        }
    }

    text message = {0};
    value_format(wanted, &message);
    for (size_t i = 0; i < parameter->value_count && i < VALUES_SHOWN; i++) {
        text_append(&message, i == 0 ? "; its values are " : ", ");
        value_format(parameter->values[i], &message);
    }
    error_set(err, ERROR_INVALID, "%s cannot be %s%s", parameter->name, text_string(&message),
              parameter->value_count > VALUES_SHOWN ? ", ..." : "");
    text_free(&message);
    return error_blame(err, parameter->name);
}

/* What the text means to a parameter of this kind. What is no number stays a string, and so matches nothing. */
static value read_typed(const char *typed, value_kind kind) {
    if (kind == VALUE_STRING) {
        return value_string(typed);
    }
    if (strcasecmp(typed, "true") == 0 || strcasecmp(typed, "false") == 0) {
        return value_bool(strcasecmp(typed, "true") == 0);
    }

    char *integer_end = NULL;
    long long integer = strtoll(typed, &integer_end, 10);
    if (integer_end != typed && *integer_end == '\0') {
        return value_int(integer);
    }
    const char *end = NULL;
    double real = string_to_double(typed, &end);
    return end != typed && *end == '\0' && !strpbrk(typed, "nN") ? value_float(real) : value_string(typed);
}

static bool assign(void *context, const char *name, const char *typed, error *err) {
    config_builder *builder = context;
    int found = config_find_parameter(builder->family, name, err);
    if (found < 0) {
        return false;
    }
    if (builder->given[found]) {
        return error_set(err, ERROR_INVALID, "%s is given twice", name);
    }
    builder->given[found] = true;

    const parameter *parameter = &builder->family->parameters[found];
    return parameter_find_value(parameter, read_typed(typed, parameter->values[0].kind), &builder->config.index[found],
                                err);
}

static bool parse_over(const family *family, config base, const char *typed, config *result, error *err) {
    config_builder builder = {.family = family, .config = base};
    bool ok = assignments_parse(typed, assign, &builder, err);
    *result = builder.config;
    return ok;
}

bool config_parse_for(const problem *problem, const char *typed, config *result, error *err) {
    return parse_over(problem->family, *problem_default(problem), typed, result, err);
}

bool config_parse(const family *family, const char *typed, config *result, error *err) {
    return parse_over(family, family->default_config, typed, result, err);
}

bool config_from_json(const family *family, const json_t *object, config *result, error *err) {
    if (!json_is_object(object)) {
        error_set(err, ERROR_INVALID, "a configuration must be an object, such as {\"BLOCK\": 256}");
        return error_blame(err, "config");
    }

    *result = family->default_config;
    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach((json_t *)object, name, node) {
        value wanted = value_string("a list, an object or null");
        value_from_json(node, &wanted);
        int found = config_find_parameter(family, name, err);
        if (found < 0 || !parameter_find_value(&family->parameters[found], wanted, &result->index[found], err)) {
            return false;
        }
    }
    return true;
}

value config_value(const family *family, const config *config, size_t parameter_index) {
    return family->parameters[parameter_index].values[config->index[parameter_index]];
}

void config_format(const family *family, const config *config, text *out) {
    for (size_t i = 0; i < family->parameter_count; i++) {
        text_printf(out, "%s%s=", i > 0 ? "," : "", family->parameters[i].name);
        value_format(config_value(family, config, i), out);
    }
}

json_t *config_to_json(const family *family, const config *config) {
    json_t *object = json_object();
    for (size_t i = 0; i < family->parameter_count; i++) {
        if (json_object_set_new(object, family->parameters[i].name, value_to_json(config_value(family, config, i)))) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

bool config_blame(const family *family, const config *config, error *err) {
    text spelt = {0};
    config_format(family, config, &spelt);
    if (spelt.length > 0) {
        error_prefix(err, "with %s", spelt.data);
    }
    text_free(&spelt);
    return false;
}

bool config_equal(const config *a, const config *b) {
    return memcmp(a, b, sizeof *a) == 0;
}
