/* A T1 file's name, problem size, parameters and conditions. */
#include <string.h>

#include "kernels/manifest/t1/translation.h"
#include "kernels/model/family.h"

bool t1_recognise(const json_t *root) {
    return !json_object_get(root, "format") &&
           (t1_member(root, "ConfigurationSpace") || t1_member(root, "KernelSpecification"));
}

static bool translate_name(const translation *translation, const json_t *root) {
    const char *given = t1_string(translation->kernel, "KernelName");
    char name[FAMILY_MAX_NAME + 1];
    family_name_from(given[0] ? given : t1_string(t1_member(root, "General"), "BenchmarkName"), name);
    return t1_put(translation, translation->manifest, "name", json_string(name), root);
}

static bool is_formula(const json_t *node) {
    return json_is_string(node) && !string_is_digits(json_string_value(node));
}

/*
 * Its sizes and scalars are constants, so a T1 file describes one problem, and each dimension has one value.
 * A ProblemSize that is given by expressions is no shape.
 */
static bool translate_shape(const translation *translation) {
    static const char *const names[] = {"x", "y", "z"};
    json_t *size = t1_member(translation->kernel, "ProblemSize");
    json_t *dimensions = json_object_get(translation->manifest, "shape");
    if (json_array_size(size) > COUNT_OF(names)) {
        return t1_fail(translation, size, "ProblemSize has at most three extents");
    }

    bool is_fixed = size && !is_formula(size);
    for (size_t i = 0; i < json_array_size(size); i++) {
        is_fixed = is_fixed && !is_formula(json_array_get(size, i));
    }

    bool ok = true;
    for (size_t i = 0; ok && is_fixed && i < COUNT_OF(names); i++) {
        json_t *given = json_is_array(size) ? json_array_get(size, i) : i == 0 ? size : NULL;
        json_t *extent = given ? json_incref(given) : json_integer(1);
        ok = t1_put(translation, dimensions, names[i],
                    json_pack("{sO sO so}", "min", extent, "max", extent, "default", extent), size);
    }
    return ok;
}

static bool translate_parameter(const translation *translation, const json_t *node) {
    const char *name = t1_string(node, "Name");
    json_t *values = t1_member(node, "Values");
    if (!name[0] || !values) {
        return t1_fail(translation, node, "a tuning parameter needs a \"Name\" and \"Values\"");
    }

    json_t *parameters = json_object_get(translation->manifest, "parameters");
    const json_t *earlier = json_object_get(parameters, name);
    if (earlier) {
        return json_equal(earlier, values) ||
               t1_fail(translation, node, "%s is listed twice, with different values", name);
    }
    return t1_put(translation, parameters, name, json_incref(values), node);
}

/* A condition's own list of parameters is often wrong, and is not read. */
static bool translate_condition(const translation *translation, json_t *node) {
    json_t *expression = json_is_string(node) ? node : t1_member(node, "Expression");
    return json_is_string(expression) ? t1_put(translation, json_object_get(translation->manifest, "constraints"), NULL,
                                               json_incref(expression), node)
                                      : t1_fail(translation, node, "a condition needs an \"Expression\"");
}

static bool translate_space(const translation *translation, const json_t *root) {
    const json_t *space = t1_member(root, "ConfigurationSpace");
    const json_t *parameters = t1_member(space, "TuningParameters");
    const json_t *conditions = t1_member(space, "Conditions|constraints");
    if (!json_is_array(parameters)) {
        return t1_fail(translation, space ? space : root, "a T1 file needs a list ConfigurationSpace.TuningParameters");
    }
    if (conditions && !json_is_array(conditions)) {
        return t1_fail(translation, conditions, "\"Conditions\" must be a list");
    }

    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(parameters); i++) {
        ok = translate_parameter(translation, json_array_get(parameters, i));
    }
    for (size_t i = 0; ok && i < json_array_size(conditions); i++) {
        ok = translate_condition(translation, json_array_get(conditions, i));
    }
    return ok;
}

json_t *t1_translate_space(document *document, error *err) {
    const json_t *root = document_root(document);
    json_t *manifest = json_pack("{si ss ss s{} s[{}] s{} s[]}", "format", 1, "name", "", "description",
                                 "From a T1 file", "shape", "shapes", "parameters", "constraints");
    translation translation = {document, t1_member(root, "KernelSpecification"), manifest, err};
    if (!manifest) {
        error_out_of_memory(err);
        return NULL;
    }
    if (!translate_name(&translation, root) || !translate_shape(&translation) || !translate_space(&translation, root)) {
        json_decref(manifest);
        return NULL;
    }
    return manifest;
}
