#include "tuner/draft/draft.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "base/map.h"
#include "kernels/manifest/manifest.h"
#include "kernels/source/parameters.h"
#include "tuner/draft/c_types.h"
#include "tuner/draft/used_constants.h"

#define BLANK "\"" MANIFEST_BLANK "\""
#define GUESS "  // " MANIFEST_BLANK ": "

enum {
    MAX_CONSTANTS = 16,
    GUESSED_SIZE = 1024
};

/* The members of each object or list of the manifest, as they grow. */
typedef struct {
    const file_contents *contents;
    const function_definition *function;
    parameter_list template_parameters;
    map taken; /* The names that expressions know. */
    bool guesses_types;

    text shape;
    text sizes;
    text parameters;
    text defaults;
    text macros;       /* As a list, which serves unless a parameter has had to be renamed. */
    text macro_values; /* As an object. */
    bool renames;
    text scalars;
    text buffers;
    text name;
    text arguments;
    error *err;
} draft;

typedef struct {
    char text[FAMILY_MAX_NAME + 1];
} short_name;

static text *next_member(text *members, const char *separator) {
    text_append(members, members->length > 0 ? separator : "");
    return members;
}

static short_name name_of(cpp_token name, size_t position) {
    short_name result;
    snprintf(result.text, sizeof result.text, "argument%zu", position + 1);
    if (name.length > 0) {
        snprintf(result.text, sizeof result.text, "%.*s", (int)name.length, name.start);
    }
    return result;
}

/* Adds underscores to a name that is taken, or that expressions keep for themselves. */
static bool claim(draft *draft, short_name *name) {
    const char *reserved = "in i rank world sm_count compute_capability shared_memory_limit True False";
    size_t length = strlen(name->text);
    while (length < FAMILY_MAX_NAME &&
           (map_has(&draft->taken, name->text, length) || cpp_among(cpp_first(name->text), reserved))) {
        name->text[length++] = '_';
        name->text[length] = '\0';
    }
    return map_put(&draft->taken, name->text, length, NULL, draft->err);
}

/* With a `present` of 0, the values are left blank. */
static void add_parameter(draft *draft, const char *name, long long present) {
    text_printf(next_member(&draft->parameters, ",\n"), "    \"%s\": ", name);
    if (present == 0) {
        text_append(&draft->parameters, BLANK);
        return;
    }
    long long least = present % 2 == 0 ? present / 2 : present;
    text_printf(&draft->parameters, "[%lld, %lld, %lld]", least, 2 * least, 4 * least);
    text_printf(next_member(&draft->defaults, ", "), "\"%s\": %lld", name, present);
}

static void add_switch(draft *draft, const char *name) {
    text_printf(next_member(&draft->parameters, ",\n"), "    \"%s\": [true, false]", name);
}

static bool is_type_parameter(const declared_parameter *parameter) {
    return string_equal(parameter->type, "typename") || string_equal(parameter->type, "class");
}

static bool add_template_argument(draft *draft, const declared_parameter *parameter, size_t position) {
    if (is_type_parameter(parameter)) {
        draft->guesses_types = true;
        text_append(&draft->name, "float");
        return true;
    }

    short_name name = name_of(parameter->name, position);
    TRY(claim(draft, &name));
    text_append(&draft->name, name.text);
    if (string_equal(parameter->type, "bool")) {
        add_switch(draft, name.text);
    } else {
        bool has_number = parameter->default_value.kind == CPP_NUMBER;
        add_parameter(draft, name.text,
                      has_number ? (int)strtol(parameter->default_value.start, NULL, 0) & INT32_MAX : 0);
    }
    return true;
}

static bool add_name(draft *draft) {
    const function_definition *function = draft->function;
    TRY(parameters_read(function->template_opening, &draft->template_parameters, draft->err));
    text_printf(&draft->name, "%s%.*s", function->scope, (int)function->name.length, function->name.start);
    for (size_t i = 0; i < draft->template_parameters.count; i++) {
        text_append(&draft->name, i > 0 ? ", " : "<");
        TRY(add_template_argument(draft, &draft->template_parameters.items[i], i));
    }
    text_append(&draft->name, draft->template_parameters.count > 0 ? ">" : "");
    return true;
}

/* A template's type is drafted as float. */
static c_type type_of(const draft *draft, const declared_parameter *parameter) {
    for (size_t i = 0; i < draft->template_parameters.count; i++) {
        if (cpp_is(draft->template_parameters.items[i].name, parameter->type)) {
            return c_type_find("float");
        }
    }
    return contents_find_type(draft->contents, parameter->type);
}

static void add_buffer(draft *draft, const declared_parameter *parameter, const char *name) {
    c_type type = type_of(draft, parameter);
    bool is_table = parameter->pointer_depth > 1;
    text_printf(next_member(&draft->buffers, ",\n"),
                "    \"%s\": {\"type\": \"%s\", \"count\": " BLANK ", \"role\": \"%s\"}", name,
                is_table       ? "u64"
                : type.element ? type.element
                               : MANIFEST_BLANK,
                is_table              ? "scratch"
                : parameter->is_const ? "input"
                                      : MANIFEST_BLANK);
    text_printf(&draft->arguments, "\"%s\"", name);
}

static bool is_block_size(const char *name) {
    return (strcasestr(name, "block") && (strcasestr(name, "size") || strcasestr(name, "dim"))) ||
           strcasestr(name, "threads");
}

/* An integer is taken for a dimension, unless its name says that it is the size of a block. */
static bool add_scalar(draft *draft, const char *element, short_name name) {
    TRY(claim(draft, &name));
    if (string_equal(element, "bool") || (element[0] != 'i' && element[0] != 'u')) {
        text_printf(next_member(&draft->scalars, ", "), "\"%s\": %s", name.text,
                    string_equal(element, "bool") ? "true" : "1.0");
    } else if (is_block_size(name.text)) {
        add_parameter(draft, name.text, 256);
    } else {
        text_printf(next_member(&draft->shape, ", "), "\"%s\": {}", name.text);
        text_printf(next_member(&draft->sizes, ", "), "\"%s\": %d", name.text, GUESSED_SIZE);
    }
    text_printf(&draft->arguments, "{\"%s\": \"%s\"}", element, name.text);
    return true;
}

static bool add_argument(draft *draft, const declared_parameter *parameter, size_t position) {
    short_name name = name_of(parameter->name, position);
    c_type type = type_of(draft, parameter);
    text *arguments = next_member(&draft->arguments, ", ");
    if (parameter->pointer_depth > 0) {
        add_buffer(draft, parameter, name.text);
    } else if (!type.element) {
        bool is_empty =
            string_equal(parameter->type, "bool_constant") || string_equal(parameter->type, "integral_constant");
        text_printf(arguments, "{\"struct\": [%s]} /* %s %s */", is_empty ? "" : BLANK, parameter->type, name.text);
    } else if (type.lanes > 1) {
        text_printf(arguments, "{\"%sx%d\": [" BLANK, type.element, type.lanes);
        for (int i = 1; i < type.lanes; i++) {
            text_append(arguments, ", " BLANK);
        }
        text_append(arguments, "]}");
    } else {
        return add_scalar(draft, type.element, name);
    }
    return true;
}

static bool add_arguments(draft *draft) {
    parameter_list parameters = {0};
    bool ok = parameters_read(draft->function->opening, &parameters, draft->err);
    for (size_t i = 0; ok && i < parameters.count; i++) {
        bool is_supplied = !draft->function->is_kernel && c_type_is_supplied(parameters.items[i].type);
        ok = is_supplied || add_argument(draft, &parameters.items[i], i);
    }
    free(parameters.items);
    return ok;
}

static bool add_constant(draft *draft, const constant_definition *constant, int64_t present, map *listed) {
    text full = {0};
    short_name name = name_of(constant->name, 0);
    text_printf(&full, "%s%s", constant->kind == CONSTANT_MACRO ? "" : constant->scope, name.text);
    bool is_fixed = strcasestr(name.text, "warp_size") || strcasestr(name.text, "warpsize");
    bool is_wanted =
        !is_fixed && !map_has(listed, text_string(&full), full.length) && map_count(listed) < MAX_CONSTANTS;
    bool ok = !is_wanted || (map_put(listed, text_string(&full), full.length, NULL, draft->err) && claim(draft, &name));
    if (ok && is_wanted) {
        add_parameter(draft, name.text, present);
        draft->renames |= !cpp_is(constant->name, name.text);
        text_printf(next_member(&draft->macros, ", "), "\"%s\"", text_string(&full));
        text_printf(next_member(&draft->macro_values, ", "), "\"%s\": \"%s\"", text_string(&full), name.text);
    }
    text_free(&full);
    return ok;
}

static bool add_constants(draft *draft) {
    used_constant_list used = {0};
    map listed = {0};
    bool ok = used_constants_find(draft->contents, draft->function, &used, draft->err);
    for (size_t i = 0; ok && i < used.count; i++) {
        ok = add_constant(draft, used.items[i].definition, used.items[i].value, &listed);
    }
    map_free(&listed);
    free(used.items);
    return ok;
}

static void append_quoted(const char *string, text *out) {
    text_append(out, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        text_printf(out, *at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    }
    text_append(out, "\"");
}

static void append_head(const draft_setting *setting, text *out) {
    text_printf(out, "{\n  \"$schema\": \"family.schema.json\",\n  \"format\": 1,\n  \"name\": \"%s\",\n  \"source\": ",
                setting->name);
    append_quoted(setting->source_path, out);
    for (size_t i = 0; i < setting->folder_count; i++) {
        text_append(out, i > 0 ? ", " : ",\n  \"include\": [");
        append_quoted(setting->include_folders[i], out);
    }
    text_append(out, setting->folder_count > 0 ? "],\n\n" : ",\n\n");
}

/* An object on one line, unless it is empty. */
static void append_object(const char *key, const text *members, text *out) {
    if (members->length > 0) {
        text_printf(out, "  \"%s\": {%s},\n", key, members->data);
    }
}

/* An object with a line for each member. */
static void append_block(const char *key, const text *members, text *out) {
    text_printf(out, members->length > 0 ? "  \"%s\": {\n%s\n  },\n" : "  \"%s\": {%s},\n", key, text_string(members));
}

static void append_body(const draft *draft, text *out) {
    text_append(out, GUESS "the sizes that you run.\n");
    append_object("shape", &draft->shape, out);
    text_printf(out, "  \"shapes\": [{%s}],\n", text_string(&draft->sizes));
    text_append(out, draft->scalars.length > 0 ? GUESS "typical values.\n" : "");
    append_object("scalars", &draft->scalars, out);

    text_append(out, "\n" GUESS "the values to try. Take out what must not change.\n");
    append_block("parameters", &draft->parameters, out);
    append_object("default", &draft->defaults, out);
    if (draft->renames) {
        append_object("macros", &draft->macro_values, out);
    } else if (draft->macros.length > 0) {
        text_printf(out, "  \"macros\": [%s],\n", draft->macros.data);
    }

    text_append(out, "\n  // A count is an expression of the shape. A role is input, output, inout or scratch.\n");
    append_block("buffers", &draft->buffers, out);
    text_append(out, draft->guesses_types ? GUESS "the template's types, and then the buffers'.\n" : "");
    text_printf(out, "  \"steps\": [\n    {\"%s\": \"%s\",%s \"args\": [%s]}\n  ],\n",
                draft->function->is_kernel ? "kernel" : "call", text_string(&draft->name),
                draft->function->is_kernel ? " \"grid\": " BLANK ", \"block\": " BLANK ",\n    " : "",
                text_string(&draft->arguments));
    text_append(out, "\n  \"reference\": \"default\"\n}\n");
}

bool draft_append(const file_contents *contents, const function_definition *function, const draft_setting *setting,
                  text *out, error *err) {
    draft draft = {contents, function, .err = err};
    bool ok = add_name(&draft) && add_arguments(&draft) && add_constants(&draft);
    append_head(setting, out);
    append_body(&draft, out);

    text *const parts[] = {&draft.shape,        &draft.sizes,   &draft.parameters, &draft.defaults, &draft.macros,
                           &draft.macro_values, &draft.scalars, &draft.buffers,    &draft.name,     &draft.arguments};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        out->failed |= parts[i]->failed;
        text_free(parts[i]);
    }
    map_free(&draft.taken);
    free(draft.template_parameters.items);
    return ok && text_check(out, err);
}
