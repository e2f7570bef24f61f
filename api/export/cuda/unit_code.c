#include "api/export/cuda/unit_code.h"

#include <string.h>

#include "api/export/cuda/inliner.h"
#include "api/export/header/spelling.h"
#include "base/chars.h"

const char *option_definition(const char *option) {
    if (string_starts_with(option, "-D")) {
        return option + strlen("-D") + strspn(option + strlen("-D"), " \t");
    }
    return string_starts_with(option, "--define-macro=") ? option + strlen("--define-macro=") : NULL;
}

static void append_definitions(const unit *unit, text *out) {
    for (size_t i = 0; i < unit->option_count; i++) {
        const char *definition = option_definition(unit->options[i]);
        if (definition) {
            size_t length = strcspn(definition, "=\n");
            const char *meaning = definition[length] == '=' ? definition + length + 1 : "1";
            text_printf(out, "#define %.*s %.*s\n", (int)length, definition, (int)strcspn(meaning, "\n"), meaning);
        }
    }
}

static void append_offer(const unit *unit, text *out) {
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
        text_printf(out, ", %s);\n", unit->kernels.items[i]);
    }
    for (size_t i = 0; i < unit->variables.count; i++) {
        text_append(out, "    tuner_offer_variable(tuner_unit, ");
        spell_string(unit->variables.items[i], out);
        text_printf(out, ", [](void **tuner_found) { return cudaGetSymbolAddress(tuner_found, %s); });\n",
                    unit->variables.items[i]);
    }
    text_append(out, "}\n");
}

bool unit_code_append(const family *family, const unit *unit, size_t number, text *out, error *err) {
    char opening[FAMILY_MAX_NAME + 64];
    snprintf(opening, sizeof opening, "namespace tuner_%s_unit_%zu {\n", family->name, number);
    text definitions = {0};
    text offer = {0};
    append_definitions(unit, &definitions);
    append_offer(unit, &offer);

    enclosure around = {opening, "}\n", text_string(&definitions), text_string(&offer), .includes_once = false};
    bool ok =
        text_check(&definitions, err) && text_check(&offer, err) && inliner_append(unit->source, &around, out, err);
    text_free(&definitions);
    text_free(&offer);
    return ok;
}
