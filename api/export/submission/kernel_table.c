#include "api/export/submission/kernel_table.h"

#include <stdlib.h>
#include <string.h>

#include "api/export/submission/source_text.h"
#include "base/chars.h"
#include "base/json_text.h"
#include "kernels/compile/standard_headers.h"
#include "kernels/source/constants.h"
#include "kernels/source/dialect.h"

static bool is_for_nvcc(const plan_kernel *kernel) {
    return kernel->is_launcher || kernel->source->compiler == COMPILER_NVCC;
}

static bool clean_file(const plan_kernel *kernel, header *file, arena *scratch, error *err) {
    text rewritten = {0};
    if (is_for_nvcc(kernel)) {
        dialect_append_for_nvcc(file->content, &rewritten);
        file->content = text_string(&rewritten);
    }
    bool ok = text_check(&rewritten, err) && source_text_clean(*file, scratch, &file->content, err);
    text_free(&rewritten);
    return ok;
}

static bool add_file(kernel_table *table, header file, json_t *positions, error *err) {
    size_t position = 0;
    while (position < table->files.count && !(string_equal(table->files.items[position].name, file.name) &&
                                              string_equal(table->files.items[position].content, file.content))) {
        position++;
    }
    if (position == table->files.count) {
        header kept = {0};
        TRY(kept.name = arena_string(&table->memory, file.name, err));
        TRY(kept.content = arena_string(&table->memory, file.content, err));
        TRY(array_push(&table->files, kept, err));
    }
    return json_array_append_new(positions, json_integer((json_int_t)position)) == 0 || error_out_of_memory(err);
}

static json_t *list_variables(const plan *plan, size_t kernel) {
    json_t *seen = json_object();
    json_t *names = json_array();
    for (const plan_step *step = plan->steps.items; step < plan->steps.items + plan->steps.count; step++) {
        for (size_t i = 0; step->launch.kernel == kernel && i < step->launch.constant_count; i++) {
            const char *name = step->launch.constants[i].variable;
            if (!json_object_get(seen, name)) {
                json_object_set_new(seen, name, json_true());
                json_array_append_new(names, json_string(name));
            }
        }
    }
    json_decref(seen);
    return names;
}

/* nvcc gets the tuned constants apart, and none of the options that only NVRTC knows. */
static void describe_options(const specialized_source *specialized, json_t *options, json_t *nvcc_options) {
    option_list given = specialized->options;
    for (size_t i = 0; i < given.count; i++) {
        json_array_append_new(options, json_string(given.items[i]));
        if (i < given.count - given.macro_count && !dialect_is_nvrtc_option(given.items[i])) {
            json_array_append_new(nvcc_options, json_string(given.items[i]));
        }
    }

    text libraries = {0};
    dialect_append_libraries(&specialized->source, &libraries);
    for (char *rest = libraries.length > 0 ? libraries.data + 1 : NULL; rest;) {
        json_array_append_new(nvcc_options, json_string(strsep(&rest, " ")));
    }
    text_free(&libraries);
}

static json_t *describe(kernel_table *table, const plan *plan, size_t index, arena *scratch, error *err) {
    const plan_kernel *kernel = &plan->kernels.items[index];
    option_list given = {kernel->options, kernel->option_count, kernel->macro_count};
    specialized_source specialized;
    TRY_OR(source_specialize(kernel->source, given, scratch, &specialized, err), return NULL);

    json_t *result = json_pack("{ss ss si so s[] s[] si s[]}", "name", kernel->name, "compiler",
                               compiler_names[is_for_nvcc(kernel) ? COMPILER_NVCC : kernel->source->compiler],
                               "is_launcher", kernel->is_launcher, "variables", list_variables(plan, index), "files",
                               "options", "macro_count", (int)specialized.options.macro_count, "nvcc_options");
    TRY_OR(result || error_out_of_memory(err), return NULL);
    describe_options(&specialized, json_object_get(result, "options"), json_object_get(result, "nvcc_options"));

    for (size_t i = 0; i <= specialized.source.header_count; i++) {
        header file = source_file(&specialized.source, i);
        if (!clean_file(kernel, &file, scratch, err) || !add_file(table, file, json_object_get(result, "files"), err)) {
            json_decref(result);
            return NULL;
        }
    }
    return result;
}

static bool add_kernel(kernel_table *table, const plan *plan, size_t index, size_t *position, error *err) {
    arena scratch = {0};
    json_t *described = describe(table, plan, index, &scratch, err);
    arena_free(&scratch);
    TRY(described);

    for (*position = 0; *position < table->kernels.count; ++*position) {
        if (json_equal(table->kernels.items[*position], described)) {
            json_decref(described);
            return true;
        }
    }
    bool ok = array_push(&table->kernels, described, err);
    json_decref(ok ? NULL : described);
    return ok;
}

bool kernel_table_add(kernel_table *table, const plan *plan, size_t *positions, error *err) {
    for (size_t i = 0; i < plan->kernels.count; i++) {
        TRY(add_kernel(table, plan, i, &positions[i], err));
    }
    return true;
}

static void append_files(const char *variable, const header *files, size_t count, text *out) {
    text_printf(out, "\n%s = [\n", variable);
    for (size_t i = 0; i < count; i++) {
        text_append(out, "(");
        text_append_json_string(out, files[i].name);
        text_append(out, ", ");
        source_text_append_literal(files[i].content, out);
        text_append(out, "),\n");
    }
    text_append(out, "]\n");
}

void kernel_table_append(const kernel_table *table, text *out) {
    append_files("FILES", table->files.items, table->files.count, out);
    append_files("STAND_INS", standard_headers, standard_header_count, out);
    text_append(out, "\nKERNELS = [\n");
    for (size_t i = 0; i < table->kernels.count; i++) {
        text_append_json(out, table->kernels.items[i]);
        text_append(out, ",\n");
    }
    text_append(out, "]\n");
}

void kernel_table_free(kernel_table *table) {
    for (size_t i = 0; i < table->kernels.count; i++) {
        json_decref(table->kernels.items[i]);
    }
    free(table->kernels.items);
    free(table->files.items);
    arena_free(&table->memory);
}
