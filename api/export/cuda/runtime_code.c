#include "api/export/cuda/runtime_code.h"

#include <stdlib.h>

#include "api/export/cuda/inliner.h"
#include "base/array.h"
#include "base/embedded.h"

extern const embedded_file runtime_sources[];

/* It is C, where `{0}` is a whole initialiser. */
static const char allow_c_habits[] = "#pragma GCC diagnostic push\n"
                                     "#pragma GCC diagnostic ignored \"-Wmissing-field-initializers\"\n"
                                     "#pragma GCC diagnostic ignored \"-Wunused-function\"\n"
                                     "#pragma GCC diagnostic ignored \"-Wshadow\"\n";

static void append_slots(text *out) {
    text_printf(
        out,
        "enum {\n    SLOT_COMPUTE_CAPABILITY = %d,\n    SLOT_SM_COUNT = %d,\n    SLOT_SHARED_MEMORY_LIMIT = %d,\n"
        "    SLOT_FIRST_DIMENSION = %d,\n    SLOT_FIRST_PARAMETER = %d,\n    SLOT_FIRST_SCALAR = %d\n};\n\n",
        SLOT_COMPUTE_CAPABILITY, SLOT_SM_COUNT, SLOT_SHARED_MEMORY_LIMIT, SLOT_FIRST_DIMENSION, SLOT_FIRST_PARAMETER,
        SLOT_FIRST_SCALAR);
}

static bool append_sources(text *out, error *err) {
    ARRAY(header) files = {0};
    bool ok = true;
    for (const embedded_file *file = runtime_sources; ok && file->path; file++) {
        ok = array_push(&files, ((header){.name = file->path, .content = file->data}), err);
    }

    text slots = {0};
    append_slots(&slots);
    const embedded_file *root = embedded_find(runtime_sources, "cuda/parts/runtime.cuh");
    source whole = {
        .path = "tuner's runtime", .content = root->data, .headers = files.items, .header_count = files.count};
    enclosure around = {RUNTIME_OPENING, RUNTIME_CLOSING, text_string(&slots), "", .includes_once = true};
    ok = ok && text_check(&slots, err) && inliner_append(&whole, &around, out, err);

    text_free(&slots);
    free(files.items);
    return ok;
}

/* Exports of one version share one runtime where they are included together. Those of two versions have one each. */
bool runtime_code_begin(text *out, error *err) {
    text sources = {0};
    bool ok = append_sources(&sources, err) && text_check(&sources, err);
    digest version = digest_of(text_string(&sources), sources.length);

    text_printf(out, "\n#define TUNER_RUNTIME tuner_runtime_%.8s\n%s", version.hex, allow_c_habits);
    text_printf(out, "#ifndef TUNER_RUNTIME_%.8s\n#define TUNER_RUNTIME_%.8s\n%s#endif\n", version.hex, version.hex,
                text_string(&sources));
    text_free(&sources);
    return ok;
}

void runtime_code_end(text *out) {
    text_append(out, "\n#pragma GCC diagnostic pop\n#undef TUNER_RUNTIME\n");
}
