#include "api/export/cuda/unit_code.h"

#include <string.h>

#include "api/export/cuda/inliner.h"
#include "api/export/header/spelling.h"
#include "base/chars.h"
#include "kernels/source/code.h"
#include "kernels/source/constants.h"
#include "kernels/source/dialect.h"
#include "kernels/source/overloads.h"

const char *option_definition(const char *option) {
    if (string_starts_with(option, "-D")) {
        return option + strlen("-D") + strspn(option + strlen("-D"), " \t");
    }
    return string_starts_with(option, "--define-macro=") ? option + strlen("--define-macro=") : NULL;
}

static void append_definitions(option_list options, text *out) {
    text_append(out, DIALECT_UNROLL_MACROS);
    for (size_t i = 0; i < options.count; i++) {
        const char *definition = option_definition(options.items[i]);
        if (definition) {
            size_t length = strcspn(definition, "=\n");
            const char *meaning = definition[length] == '=' ? definition + length + 1 : "1";
            text_printf(out, "#define %.*s %.*s\n", (int)length, definition, (int)strcspn(meaning, "\n"), meaning);
        }
    }
}

static bool library_opens(const source *source, cpp_token name) {
    char opening[128];
    snprintf(opening, sizeof opening, "namespace %.*s", (int)name.length, name.start);
    bool found = cpp_is(name, "std");
    for (size_t i = 0; !found && i < source->header_count; i++) {
        const char *at = source->headers[i].library ? strstr(source->headers[i].content, opening) : NULL;
        found = at && string_word_length(at + strlen(opening)) == 0;
    }
    return found;
}

/* Pasted code that adds to a library's namespace would, inside the unit's, hide that. So the two are joined. */
static void append_bridges(const source *source, const char *content, const char *opening, text *out) {
    int depth = 0;
    for (cpp_token at = cpp_first(content); at.kind != CPP_END; at = cpp_next(at)) {
        depth += cpp_is(at, "{") - cpp_is(at, "}");
        cpp_token name = cpp_next(at);
        bool opens = depth == 0 && cpp_is(at, "namespace") && name.kind == CPP_WORD && cpp_is(cpp_next(name), "{");
        if (opens && library_opens(source, name)) {
            int length = (int)name.length;
            text_printf(out, "}\nnamespace %.*s {}\n%snamespace %.*s { using namespace ::%.*s; }\n", length, name.start,
                        opening, length, name.start, length, name.start);
        }
    }
}

static void append_offer(const unit *unit, text *out) {
    if (unit->launchers.count > 0) {
        text_printf(out,
                    "\nusing ::TUNER_RUNTIME::tuner_launcher, ::TUNER_RUNTIME::tuner_launcher_failure;\n"
                    "using ::TUNER_RUNTIME::TUNER_LAUNCHER_PARAMETERS;\n%s",
                    code_text(CODE_LAUNCHER));
    }

    text_append(out, "\nstatic void tuner_offer(::TUNER_RUNTIME::compiled_unit &tuner_unit) {\n    tuner_unit.path = ");
    spell_string(unit->source->path, out);
    text_append(out, ";\n");
    for (size_t i = 0; i < unit->option_count; i++) {
        text_append(out, "    tuner_unit.options.push_back(");
        spell_string(unit->options[i], out);
        text_append(out, ");\n");
    }
    for (size_t i = 0; i < unit->kernels.count; i++) {
        text_append(out, "    tuner_offer_kernel(tuner_unit, ");
        spell_string(unit->kernels.items[i], out);
        text_append(out, ", ");
        overload_append_name(unit->source, unit->kernels.items[i], false, out);
        text_append(out, ");\n");
    }
    for (size_t i = 0; i < unit->launchers.count; i++) {
        text_append(out, "    tuner_offer_launcher(tuner_unit, ");
        spell_string(unit->launchers.items[i], out);
        text_printf(out, ", tuner_bind<%zu>(", i);
        overload_append_name(unit->source, unit->launchers.items[i], true, out);
        text_append(out, "));\n");
    }
    for (size_t i = 0; i < unit->variables.count; i++) {
        text_append(out, "    tuner_offer_variable(tuner_unit, ");
        spell_string(unit->variables.items[i], out);
        text_printf(out, ", [](void **tuner_found) { return cudaGetSymbolAddress(tuner_found, %s); });\n",
                    unit->variables.items[i]);
    }
    text_append(out, "}\n");
}

static bool translate_file(bool as_device_code, arena *memory, const char **content, error *err) {
    text marked = {0};
    text portable = {0};
    bool ok = !as_device_code || dialect_append_as_device_code(*content, &marked, err);
    dialect_append_for_nvcc(as_device_code ? text_string(&marked) : *content, &portable);
    ok = ok && text_check(&marked, err) && text_check(&portable, err) &&
         (*content = arena_string(memory, text_string(&portable), err));
    text_free(&marked);
    text_free(&portable);
    return ok;
}

/* The source as this unit's variants were compiled, in words that nvcc takes. */
static bool prepare_source(const unit *unit, arena *memory, specialized_source *result, error *err) {
    bool as_device_code = false;
    for (size_t i = 0; i < unit->option_count; i++) {
        as_device_code |= dialect_is_default_device(unit->options[i]);
    }
    option_list options = {unit->options, unit->option_count, unit->macro_count};
    TRY(source_specialize(unit->source, options, memory, result, err));

    source *own = &result->source;
    header *headers = arena_new(memory, header, own->header_count, err);
    TRY(headers && translate_file(as_device_code, memory, &own->content, err));
    for (size_t i = 0; i < own->header_count; i++) {
        headers[i] = own->headers[i];
        TRY(headers[i].library || translate_file(as_device_code, memory, &headers[i].content, err));
    }
    own->headers = headers;
    return true;
}

bool unit_code_append(const family *family, const unit *unit, size_t number, text *out, error *err) {
    char opening[FAMILY_MAX_NAME + 64];
    snprintf(opening, sizeof opening, "namespace tuner_%s_unit_%zu {\n", family->name, number);
    arena memory = {0};
    specialized_source prepared = {0};
    bool ok = prepare_source(unit, &memory, &prepared, err);

    text definitions = {0};
    text offer = {0};
    for (size_t i = 0; ok && i <= prepared.source.header_count; i++) {
        header file = source_file(&prepared.source, i);
        append_bridges(&prepared.source, file.library ? "" : file.content, opening, &definitions);
    }
    append_definitions(prepared.options, &definitions);
    append_offer(unit, &offer);
    enclosure around = {opening, "}\n", text_string(&definitions), text_string(&offer), .includes_once = false};
    ok = ok && text_check(&definitions, err) && text_check(&offer, err);
    ok = ok && inliner_append(&prepared.source, &around, out, err);

    text_free(&definitions);
    text_free(&offer);
    arena_free(&memory);
    return ok;
}
