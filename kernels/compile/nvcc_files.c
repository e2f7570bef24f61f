#include "kernels/compile/nvcc_files.h"

#include <string.h>

#include "base/chars.h"
#include "base/map.h"
#include "kernels/source/code.h"
#include "kernels/source/constants.h"
#include "kernels/source/dialect.h"
#include "kernels/source/overloads.h"

/* Paths may lead anywhere, so each file goes by its number. */
#define FILE_NAME "tuner-%zu.cuh"
#define INCLUDE_OPENING "#include \""

bool nvcc_files_define(const plan_kernel *kernel, size_t option) {
    return option >= kernel->option_count - kernel->macro_count &&
           !macro_is_for_toolkit(kernel->options[option] + strlen("-D"));
}

static void append_line_directive(const char *name, text *out) {
    text_append(out, "#line 1 \"");
    for (const char *at = name; *at; at++) {
        text_printf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at == '\n' ? ' ' : *at);
    }
    text_append(out, "\"\n");
}

/* `headers` leads from a name to its place in the source's list. */
static void append_renumbered(const source *source, const map *headers, const char *content, text *out) {
    for (const char *line = content; *line;) {
        const char *name = string_starts_with(line, INCLUDE_OPENING) ? line + strlen(INCLUDE_OPENING) : "";
        size_t length = strcspn(name, "\"\n");
        if (name[length] == '"' && map_has(headers, name, length)) {
            const header *found = map_get(headers, name, length);
            text_printf(out, INCLUDE_OPENING FILE_NAME, found ? (size_t)(found - source->headers) + 1 : 0);
            line = name + length;
        }
        const char *end = strchrnul(line, '\n');
        end += *end != '\0';
        text_append_bytes(out, line, (size_t)(end - line));
        line = end;
    }
}

static bool write_file(const workspace *workspace, const source *source, const map *headers, size_t index, error *err) {
    header file = source_file(source, index);
    text portable = {0};
    text content = {0};
    dialect_append_for_nvcc(file.content, &portable);
    append_line_directive(file.name, &content);
    append_renumbered(source, headers, text_string(&portable), &content);

    char name[64];
    snprintf(name, sizeof name, FILE_NAME, index);
    bool ok = text_check(&portable, err) && text_check(&content, err) &&
              workspace_write(workspace, name, content.data, content.length, err);
    text_free(&portable);
    text_free(&content);
    return ok;
}

static void append_main(const plan_kernel *kernel, const char *name, text *out) {
    text_append(out, kernel->is_launcher ? code_text(CODE_LAUNCHER_TYPES) : "");
    text_append(out, DIALECT_UNROLL_MACROS);
    for (size_t i = 0; i < kernel->option_count; i++) {
        if (nvcc_files_define(kernel, i)) {
            const char *macro = kernel->options[i] + strlen("-D");
            int length = (int)strcspn(macro, "=");
            text_printf(out, "#define %.*s %s\n", length, macro, macro + length + 1);
        }
    }
    text_printf(out, INCLUDE_OPENING FILE_NAME "\"\n", (size_t)0);

    if (!kernel->is_launcher) {
        append_line_directive("the step's kernel", out);
        text_printf(out, "__device__ auto " NVCC_KERNEL_VARIABLE " = %s;\n", name);
        return;
    }
    append_line_directive(CODE_LAUNCHER, out);
    text_append(out, code_text(CODE_LAUNCHER));
    append_line_directive("the step's call", out);
    text_printf(out, "static const tuner_launcher tuner_unguarded = tuner_bind<0>(%s);\n", name);
    append_line_directive(CODE_SHARED_OBJECT, out);
    text_append(out, code_text(CODE_SHARED_OBJECT));
}

bool nvcc_files_write(const workspace *workspace, const plan_kernel *kernel, error *err) {
    const source *source = kernel->source;
    map headers = {0};
    bool ok = map_put(&headers, source->path, strlen(source->path), NULL, err);
    for (size_t i = 0; ok && i < source->header_count; i++) {
        const header *file = &source->headers[i];
        ok = map_put(&headers, file->name, strlen(file->name), (void *)file, err);
    }
    for (size_t i = 0; ok && i <= source->header_count; i++) {
        ok = write_file(workspace, source, &headers, i, err);
    }
    map_free(&headers);

    text content = {0};
    text name = {0};
    overload_append_name(source, kernel->name, kernel->is_launcher, &name);
    append_main(kernel, text_string(&name), &content);
    content.failed |= name.failed;
    text_free(&name);

    ok = ok && text_check(&content, err) &&
         workspace_write(workspace, NVCC_MAIN_FILE, content.data, content.length, err);
    text_free(&content);
    return ok;
}
