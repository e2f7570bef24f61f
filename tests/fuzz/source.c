/* Any text as a CUDA source: its outline, its constants, a patch of them, its rewriting for nvcc, and its device code.
 */
#include <stdlib.h>
#include <string.h>

#include "kernels/source/constants.h"
#include "kernels/source/device_code.h"
#include "kernels/source/dialect.h"
#include "kernels/source/overloads.h"
#include "kernels/source/parameters.h"
#include "kernels/source/patch.h"
#include "tests/fuzz/target.h"

static int count_lines(const char *content) {
    return line_of(content, content + strlen(content));
}

static void read_outline(const char *content) {
    outline found;
    error err = {0};
    require_ok(outline_read(content, &found, &err), err);

    ARRAY(edit) edits = {0};
    size_t end = 0;
    for (size_t i = 0; i < found.constants.count; i++) {
        edit added = {(size_t)(found.constants.items[i].value - content), found.constants.items[i].value_length, "7"};
        require(added.offset >= end && added.offset + added.length <= strlen(content));
        end = added.offset + added.length;
        require_ok(array_push(&edits, added, &err), err);
    }
    text diff = {0};
    patch_append_diff(&(patch){content, edits.items, edits.count}, "k.cu", &diff);
    text_free(&diff);
    free(edits.items);

    for (size_t i = 0; i < found.functions.count; i++) {
        parameter_list parameters = {0};
        require_ok(parameters_read(found.functions.items[i].template_opening, &parameters, &err), err);
        require_ok(parameters_read(found.functions.items[i].opening, &parameters, &err), err);
        free(parameters.items);
    }
    outline_free(&found);
}

/* Every line must keep its number. */
static void rewrite(const source *file) {
    static const char *const options[] = {"-DX", "-DA=1", "-Df::B=2"};
    arena memory = {0};
    specialized_source result;
    error err = {0};
    if (accepted(source_specialize(file, (option_list){options, 3, 2}, &memory, &result, &err), err)) {
        require(count_lines(result.source.content) == count_lines(file->content));
    }
    arena_free(&memory);

    text out = {0};
    dialect_append_for_nvcc(file->content, &out);
    require_ok(dialect_append_as_device_code(file->content, &out, &err), err);
    require(count_lines(text_string(&out)) == 2 * count_lines(file->content) - 1);
    dialect_append_libraries(file, &out);
    overload_append_name(file, "f", true, &out);
    dialect_has_host_code(file);
    text_free(&out);
}

static void take_device_code(const char *content) {
    json_t *manifest = json_pack("{ss sb}", "kernel", "k softmax_kernel", "only_device_code", true);
    header file = {.name = "k.cu", .content = content};
    arena memory = {0};
    error err = {0};
    require_ok(device_code_take(manifest, &file, 1, &memory, &err), err);
    require(file.content == content || count_lines(strstr(file.content, "#line 1\n")) == count_lines(content) + 1);
    arena_free(&memory);
    json_decref(manifest);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *content = target_string(data, size);
    read_outline(content);
    take_device_code(content);
    rewrite(&(source){.path = "k.cu", .content = content});
    free(content);
    return 0;
}
