#include "kernels/source/overloads.h"

#include <string.h>

#include "base/chars.h"
#include "kernels/source/outline.h"

typedef struct {
    size_t count;
    size_t fitting;
    function_definition last_fitting; /* Its tokens outlast the outline, but its scope does not. */
} overloads;

static bool add_file(const char *content, const char *name, bool is_launcher, overloads *result) {
    outline found;
    bool ok = outline_read(content, &found, &(error){0});
    for (size_t i = 0; ok && i < found.functions.count; i++) {
        const function_definition *function = &found.functions.items[i];
        if (string_starts_with(name, function->scope) && cpp_is(function->name, name + strlen(function->scope))) {
            bool is_of_kind = is_launcher ? !function->has_execution_space : function->is_kernel;
            bool fits = is_of_kind && function->template_opening.length == 0;
            result->count++;
            result->fitting += fits;
            result->last_fitting = fits ? *function : result->last_fitting;
        }
    }
    outline_free(&found);
    return ok;
}

static void append_result_type(const function_definition *function, text *out) {
    cpp_token at = cpp_next((cpp_token){.start = function->start, .limit = function->declarator});
    for (; !function->is_kernel && at.kind != CPP_END; at = cpp_next(at)) {
        text_printf(out, "%.*s ", cpp_among(at, "static inline extern") ? 0 : (int)at.length, at.start);
    }
    text_append(out, function->is_kernel ? "void " : "");
}

/* On one line, and without their defaults. */
static void append_parameters(cpp_token opening, text *out) {
    const char *end = cpp_closing(opening).start;
    int depth = 0;
    bool in_default = false;
    for (cpp_token at = cpp_next(opening); at.start < end; at = cpp_next(at)) {
        in_default = depth == 0 && cpp_among(at, "= ,") ? cpp_is(at, "=") : in_default;
        depth += cpp_among(at, "( [ {") - cpp_among(at, ") ] }");
        if (!in_default && at.kind != CPP_DIRECTIVE && !cpp_is(at, "__grid_constant__")) {
            text_printf(out, "%.*s ", (int)at.length, at.start);
        }
    }
}

void overload_append_name(const source *source, const char *name, bool is_launcher, text *out) {
    const char *word = strchr(name, ':') ? strrchr(name, ':') + 1 : name;
    bool has_host_code = is_launcher || source->compiler == COMPILER_NVCC;
    overloads found = {0};
    for (size_t i = 0; has_host_code && string_is_identifier(word) && i <= source->header_count; i++) {
        header file = source_file(source, i);
        out->failed |=
            !file.library && strstr(file.content, word) && !add_file(file.content, name, is_launcher, &found);
    }
    if (found.count < 2 || found.fitting != 1) {
        text_append(out, name);
        return;
    }

    text_append(out, "static_cast<");
    append_result_type(&found.last_fitting, out);
    text_append(out, "(*)(");
    append_parameters(found.last_fitting.opening, out);
    text_printf(out, ")>(%s)", name);
}
