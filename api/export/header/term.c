#include "api/export/header/term.h"

#include "api/export/header/spelling.h"

const term term_invalid = {.code = "tuner_invalid()"};

const term *term_refuse(translator *translator, const char *reason) {
    if (!translator->failed) {
        error_set(translator->err, ERROR_LIMIT, "%s", reason);
    }
    translator->failed = true;
    return &term_invalid;
}

static void *allocate(translator *translator, size_t count, size_t size) {
    void *memory = translator->failed ? NULL : arena_allocate(translator->arena, count, size, translator->err);
    translator->failed = !memory;
    return memory;
}

const term *term_keep(translator *translator, term made) {
    term *kept = allocate(translator, 1, sizeof *kept);
    if (!kept) {
        return &term_invalid;
    }
    *kept = made;
    return kept;
}

const term *term_scalar(translator *translator, text *code, const value *known) {
    translator->code_bytes += code->length;
    if (code->failed || translator->code_bytes > MAX_CODE_BYTES) {
        term_refuse(translator, "its translation is too long");
    }
    char *kept = allocate(translator, code->length + 1, 1);
    if (kept) {
        string_copy(kept, code->length + 1, code->data);
    }
    text_free(code);
    return term_keep(translator, (term){.code = kept, .known = known});
}

const term *term_call(translator *translator, const char *function, const term *const *operands, size_t count) {
    text code = {0};
    text_printf(&code, "tuner_%s(", function);
    for (size_t i = 0; i < count; i++) {
        if (operands[i]->kind != TERM_SCALAR) {
            term_refuse(translator, "it compares or tests whole lists that depend on the shape or the GPU");
            break;
        }
        text_printf(&code, "%s%s", i > 0 ? ", " : "", operands[i]->code);
    }
    text_append(&code, ")");
    return term_scalar(translator, &code, NULL);
}

const term **term_new_items(translator *translator, size_t count) {
    if (count > MAX_ITEMS) {
        term_refuse(translator, "it combines the shape or the GPU with a list of more than 4096 items");
    }
    return allocate(translator, count, sizeof(term *));
}

const term *term_list(translator *translator, const term **items, size_t count) {
    return term_keep(translator, (term){.kind = TERM_LIST, .items = items, .count = count});
}

const term *term_constant(translator *translator, value known) {
    value *kept = allocate(translator, 1, sizeof *kept);
    if (!kept || ++translator->steps > MAX_STEPS) {
        return term_refuse(translator, "its translation is too long");
    }
    *kept = known;

    if (known.kind == VALUE_LIST) {
        const term **items = term_new_items(translator, known.count);
        for (uint32_t i = 0; items && i < known.count; i++) {
            items[i] = term_constant(translator, known.items[i]);
        }
        return term_keep(translator, (term){.kind = TERM_LIST, .items = items, .count = known.count, .known = kept});
    }

    text code = {0};
    if (known.kind == VALUE_STRING) {
        text_append(&code, "tuner_string(");
        spell_string(known.string, &code);
    } else if (known.kind == VALUE_FLOAT) {
        text_printf(&code, "tuner_real(%s", string_from_double(known.real).text);
    } else {
        text_append(&code, "tuner_int(");
        spell_integer(known.integer, &code);
    }
    text_append(&code, ")");
    return term_scalar(translator, &code, kept);
}

const term *term_integer(translator *translator, size_t number) {
    return term_constant(translator, value_int((int64_t)number));
}
