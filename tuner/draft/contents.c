#include "tuner/draft/contents.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "kernels/source/parameters.h"
#include "kernels/source/sources.h"

enum {
    MAX_LISTED = 40,
    MAX_ALIASES = 8 /* In a chain. */
};

bool function_mentions(const function_definition *function, cpp_token word) {
    int depth = 1;
    for (cpp_token at = cpp_next(function->body); depth > 0 && at.kind != CPP_END; at = cpp_next(at)) {
        if (cpp_equal(at, word) || (at.kind == CPP_DIRECTIVE && memmem(at.start, at.length, word.start, word.length))) {
            return word.length > 0;
        }
        depth += cpp_is(at, "{") - cpp_is(at, "}");
    }
    return false;
}

bool constant_integer(const constant_definition *constant, int64_t *result) {
    char *end = NULL;
    bool is_number = constant->value_length > 0 && *constant->value >= '1' && *constant->value <= '9';
    *result = is_number ? strtoll(constant->value, &end, 10) : 0;
    return is_number && *result <= INT32_MAX && end + strspn(end, "uUlL") == constant->value + constant->value_length;
}

static bool defines_macro(const file_contents *contents, cpp_token name) {
    bool is_defined = false;
    for (size_t i = 0; name.length > 0 && i < contents->constants.count; i++) {
        const constant_definition *macro = &contents->constants.items[i];
        is_defined |= macro->kind == CONSTANT_MACRO && !macro->is_conditional && cpp_equal(macro->name, name);
    }
    return is_defined;
}

/* Of an #if's branches, the one whose macro the files define, or else the last. `tuner check` finds a wrong guess. */
static const constant_definition *find_alias(const file_contents *contents, const char *name) {
    const constant_definition *found = NULL;
    for (size_t i = 0; i < contents->constants.count && !(found && defines_macro(contents, found->when)); i++) {
        const constant_definition *alias = &contents->constants.items[i];
        found = alias->kind != CONSTANT_VARIABLE && cpp_is(alias->name, name) ? alias : found;
    }
    return found;
}

c_type contents_find_type(const file_contents *contents, const char *spelling) {
    c_type found = c_type_find(spelling);
    const constant_definition *alias = find_alias(contents, spelling);
    for (int depth = 0; !found.element && alias && depth < MAX_ALIASES; depth++) {
        declared_parameter meant = parameter_of_type(alias->value, alias->value_length);
        if (meant.pointer_depth > 0) {
            break;
        }
        found = c_type_find(meant.type);
        alias = find_alias(contents, meant.type);
    }
    return found;
}

static bool launches(const function_definition *function) {
    return function->launches && !function->is_kernel && function->name.length > 0 && !cpp_is(function->name, "main");
}

/* One that takes only numbers or the command line can be given no buffer: it is the program's own test. */
static bool is_launcher(const file_contents *contents, const function_definition *function) {
    parameter_list parameters = {0};
    bool takes_memory = false;
    if (launches(function) && parameters_read(function->opening, &parameters, &(error){0})) {
        for (size_t i = 0; i < parameters.count; i++) {
            const declared_parameter *parameter = &parameters.items[i];
            bool is_plain =
                contents_find_type(contents, parameter->type).element || c_type_is_supplied(parameter->type);
            takes_memory |= (parameter->pointer_depth > 0 || !is_plain) && !cpp_is(parameter->name, "argv");
        }
    }
    free(parameters.items);
    return takes_memory;
}

/* A function is defined after those that it calls, as a rule, so one pass does. */
static void mark_callers(file_contents *contents) {
    function_definition *functions = contents->functions.items;
    for (size_t i = 0; i < contents->functions.count; i++) {
        for (size_t j = 0; !functions[i].launches && !functions[i].has_execution_space && j < contents->functions.count;
             j++) {
            functions[i].launches = launches(&functions[j]) && function_mentions(&functions[i], functions[j].name);
        }
    }
}

static bool add_file(file_contents *contents, const char *content, error *err) {
    TRY(array_push(&contents->outlines, (outline){0}, err));
    outline *found = &contents->outlines.items[contents->outlines.count - 1];
    TRY(outline_read(content, found, err));
    for (size_t i = 0; i < found->functions.count; i++) {
        TRY(array_push(&contents->functions, found->functions.items[i], err));
    }
    for (size_t i = 0; i < found->constants.count; i++) {
        TRY(array_push(&contents->constants, found->constants.items[i], err));
    }
    return true;
}

bool contents_read(const char *path, const char **include_folders, size_t folder_count, file_contents *result,
                   error *err) {
    *result = (file_contents){.holder = calloc(1, sizeof(family))};
    TRY(result->holder || error_out_of_memory(err));
    source_finder finder = {result->holder, "", .include_folders = include_folders,
                            .include_folder_count = folder_count};
    TRY(result->source = sources_find(&finder, path, err));

    for (size_t i = 0; i <= result->source->header_count; i++) {
        header file = source_file(result->source, i);
        TRY(file.library || add_file(result, file.content, err));
    }
    mark_callers(result);
    return true;
}

void contents_free(file_contents *contents) {
    for (size_t i = 0; i < contents->outlines.count; i++) {
        outline_free(&contents->outlines.items[i]);
    }
    free(contents->outlines.items);
    free(contents->functions.items);
    free(contents->constants.items);
    family_free(contents->holder);
}

static void append_item(size_t *count, const char *scope, cpp_token name, text *out) {
    if (*count < MAX_LISTED) {
        text_printf(out, "%s%s%.*s", *count > 0 ? ", " : "", scope, (int)name.length, name.start);
    }
    ++*count;
}

static void end_list(size_t count, text *out) {
    if (count > MAX_LISTED) {
        text_printf(out, " and %zu more", count - MAX_LISTED);
    }
    text_append(out, count > 0 ? "\n" : "none\n");
}

static void describe_functions(const file_contents *contents, bool of_kernels, text *out) {
    size_t count = 0;
    for (size_t i = 0; i < contents->functions.count; i++) {
        const function_definition *function = &contents->functions.items[i];
        if (of_kernels ? function->is_kernel && function->name.length > 0 : is_launcher(contents, function)) {
            append_item(&count, function->scope, function->name, out);
        }
    }
    end_list(count, out);
}

void contents_describe(const file_contents *contents, text *out) {
    text_append(out, "kernels    ");
    describe_functions(contents, true, out);
    text_append(out, "launchers  ");
    describe_functions(contents, false, out);

    text_append(out, "constants  ");
    size_t count = 0;
    for (size_t i = 0; i < contents->constants.count; i++) {
        const constant_definition *constant = &contents->constants.items[i];
        int64_t number = 0;
        if (constant_integer(constant, &number) && !string_equal(constant->scope, "main::")) {
            append_item(&count, constant->scope, constant->name, out);
            if (count <= MAX_LISTED) {
                text_printf(out, " = %lld", (long long)number);
            }
        }
    }
    end_list(count, out);
}

static const function_definition *find_named(const file_contents *contents, const char *name, error *err) {
    suggestion guess = {.wrong = name};
    for (size_t i = 0; i < contents->functions.count; i++) {
        const function_definition *function = &contents->functions.items[i];
        char full[256];
        snprintf(full, sizeof full, "%s%.*s", function->scope, (int)function->name.length, function->name.start);
        bool can_run = function->is_kernel || !function->has_execution_space;
        if (can_run && (string_equal(full, name) || cpp_is(function->name, name)) && function->name.length > 0) {
            return function;
        }
        suggestion_offer(&guess, can_run ? full : "");
    }
    error_set(err, ERROR_NOT_FOUND, "%s defines no kernel or host function \"%s\"%s", contents->source->path, name,
              guess.hint);
    return NULL;
}

const function_definition *contents_choose(const file_contents *contents, const char *name, error *err) {
    if (name) {
        return find_named(contents, name, err);
    }

    const function_definition *last[2] = {NULL, NULL}; /* A launcher, and a kernel. */
    size_t counts[2] = {0, 0};
    for (size_t i = 0; i < contents->functions.count; i++) {
        const function_definition *function = &contents->functions.items[i];
        if (is_launcher(contents, function) || (function->is_kernel && function->name.length > 0)) {
            last[function->is_kernel] = function;
            counts[function->is_kernel]++;
        }
    }
    if (counts[0] == 1 || counts[1] == 1) {
        return last[counts[0] != 1];
    }
    if (counts[0] + counts[1] == 0) {
        error_set(err, ERROR_NOT_FOUND,
                  "%s defines no kernel that can be seen; --kernel NAME takes any host function too",
                  contents->source->path);
    } else {
        error_set(err, ERROR_USAGE, "say which kernel or launcher to tune with --kernel NAME");
    }
    return NULL;
}
