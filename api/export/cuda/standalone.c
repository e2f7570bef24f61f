#include "api/export/cuda/standalone.h"

#include <stdlib.h>
#include <string.h>

#include "api/export/cuda/launch_code.h"
#include "api/export/cuda/runtime_code.h"
#include "api/export/cuda/unit_code.h"
#include "api/export/header/header.h"
#include "api/export/header/spelling.h"
#include "base/embedded.h"
#include "kernels/model/shape.h"
#include "kernels/source/dialect.h"

/* Compiled by itself, the file is no header, and nvcc would warn of each helper that it does not call. */
#define ALLOW_UNUSED "#pragma nv_diagnostic push\n#pragma nv_diag_suppress declared_but_not_referenced\n"

extern const embedded_file runtime_sources[];

typedef struct {
    text flags; /* For nvcc, each with a space before it. */
    text declarations;
    text definitions;
} draft;

static void append_interface(text *out) {
    text_append(out, "\n");
    for (element_type type = 0; type < ELEMENT_TYPE_COUNT; type++) {
        if (element_traits_of(type)->cuda_header) {
            text_printf(out, "#include <%s>\n", element_traits_of(type)->cuda_header);
        }
    }
    text_printf(out, "\n%s", embedded_find(runtime_sources, "cuda/parts/interface.cuh")->data);
}

/* Releases the flag. */
static void add_flag(text *flag, draft *draft) {
    if (!strstr(text_string(&draft->flags), text_string(flag))) {
        text_printf(&draft->flags, " %s", text_string(flag));
    }
    draft->flags.failed |= flag->failed;
    text_free(flag);
}

/* The linker must drop host code that nothing calls, such as a `main`, which may need what is not there. */
static void add_unit_flags(const unit *unit, draft *draft) {
    const source *source = unit->source;
    text flag = {0};
    for (size_t i = 0; i < source->header_count; i++) {
        if (source->headers[i].library) {
            text_append(&flag, "-I");
            spell_comment(source->headers[i].library, &flag);
            add_flag(&flag, draft);
        }
    }

    text_append(&flag, unit->launchers.count > 0 ? "--default-stream=per-thread" : "");
    add_flag(&flag, draft);
    if (unit->launchers.count > 0 || source->compiler == COMPILER_NVCC) {
        text_append(&flag, "--extended-lambda -Xcompiler=-ffunction-sections -Xlinker=--gc-sections");
        add_flag(&flag, draft);
    }
    dialect_append_libraries(source, &flag);
    if (!strstr(text_string(&draft->flags), text_string(&flag))) {
        text_append(&draft->flags, text_string(&flag));
    }
    text_free(&flag);
}

static void add_flags(const family *family, const instances *instances, draft *draft) {
    for (size_t i = 0; i < instances->capabilities.count; i++) {
        int capability = instances->capabilities.items[i];
        const char *suffix = capability >= 90 ? "a" : "";
        text flag = {0};
        text_printf(&flag, "-gencode=arch=compute_%d%s,code=sm_%d%s", capability, suffix, capability, suffix);
        add_flag(&flag, draft);
    }
    for (size_t i = 0; i < family->option_count; i++) {
        text flag = {0};
        const char *option = family->options[i];
        spell_comment(option_definition(option) || dialect_is_nvrtc_option(option) ? "" : option, &flag);
        add_flag(&flag, draft);
    }
    for (size_t i = 0; i < instances->units.count; i++) {
        add_unit_flags(&instances->units.items[i], draft);
    }
}

static bool add_family(const ranking *ranking, const char *const *typed, size_t count, draft *draft, error *err) {
    const family *family = ranking->family;
    shape *asked = calloc(count + 1, sizeof *asked);
    bool ok = asked || error_out_of_memory(err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = shape_parse(family, typed[i], &asked[i], err);
    }

    instances found = {0};
    ok = ok && instances_collect(ranking, asked, count, &found, err);
    for (size_t i = 0; ok && i < found.units.count; i++) {
        ok = unit_code_append(family, &found.units.items[i], i, &draft->definitions, err);
    }
    if (ok) {
        add_flags(family, &found, draft);
        launch_code_declare(family, &draft->declarations);
        ok = launch_code_define(ranking, &found, &draft->definitions, err);
    }
    instances_free(&found);
    free(asked);
    return ok;
}

bool standalone_append(const family_index *const *families, size_t count, l2_state l2, const char *const *shapes,
                       size_t shape_count, text *out, error *err) {
    draft draft = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_family(&families[i]->rankings[l2], shapes, shape_count, &draft, err);
    }

    text_printf(
        out,
        "/*\n * Tuned kernels, with all that launches them. Written by `tuner export`; do not edit.\n *\n"
        " * Compile it, or include it in one file. Other files include it with TUNER_DECLARATIONS_ONLY defined.\n"
        " * Build with: nvcc -std=c++17 --expt-relaxed-constexpr%s\n */\n\n",
        text_string(&draft.flags));
    text_append(out, ALLOW_UNUSED);
    ok = ok && header_append(families, count, l2, out, err);
    append_interface(out);
    text_printf(out, "%s\n#ifndef TUNER_DECLARATIONS_ONLY\n", text_string(&draft.declarations));
    ok = ok && runtime_code_begin(out, err);
    text_append(out, text_string(&draft.definitions));
    runtime_code_end(out);
    text_append(out, "#endif\n#pragma nv_diagnostic pop\n");

    out->failed |= draft.flags.failed || draft.declarations.failed || draft.definitions.failed;
    text_free(&draft.flags);
    text_free(&draft.declarations);
    text_free(&draft.definitions);
    return ok && text_check(out, err);
}
