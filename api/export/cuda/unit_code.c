#include "api/export/cuda/unit_code.h"

#include <stdlib.h>
#include <string.h>

#include "api/export/header/spelling.h"
#include "base/chars.h"

enum {
    MAX_UNIT_BYTES = 64 << 20
};

typedef struct {
    bool open;    /* It is being written out, so including it again would never end. */
    bool settled; /* It has `#pragma once`, and has been written out under no #if. */
} progress;

typedef struct {
    const source *source;
    text name; /* Of the namespace. */
    progress *headers;
    int conditions; /* The #if blocks around the current line. */
    json_t *macros; /* The names that are defined, as its keys. */
    text body;
} inliner;

static void write_file(inliner *inliner, const char *content, progress *own);

static const char *skip_blanks(const char *at) {
    return at + strspn(at, " \t");
}

/* What follows the word, if the text starts with it. */
static const char *after_word(const char *at, const char *word) {
    return at && string_word_length(at) == strlen(word) && string_starts_with(at, word) ? skip_blanks(at + strlen(word))
                                                                                        : NULL;
}

static const char *directive_of(const char *line) {
    line = skip_blanks(line);
    return *line == '#' ? skip_blanks(line + 1) : NULL;
}

/* Whether a block comment is open at the end of the line. */
static bool ends_in_comment(const char *at, bool in_comment) {
    for (char quote = '\0'; *at && *at != '\n'; at++) {
        if (quote) {
            quote = (char)(*at == quote ? '\0' : quote);
            at += *at == '\\' && at[1] && at[1] != '\n';
        } else if (string_starts_with(at, in_comment ? "*/" : "/*")) {
            in_comment = !in_comment;
            at++;
        } else if (!in_comment && string_starts_with(at, "//")) {
            break;
        } else if (!in_comment && (*at == '"' || string_starts_with(at, "'\"") || string_starts_with(at, "'\\"))) {
            quote = *at;
        }
    }
    return in_comment;
}

static void note_macro(inliner *inliner, const char *name, size_t length) {
    inliner->body.failed |= length > 0 && json_object_setn_new(inliner->macros, name, length, json_null()) != 0;
}

static int find_header(const source *source, const char *quoted) {
    for (size_t i = 0; *quoted == '"' && i < source->header_count; i++) {
        const char *name = source->headers[i].name;
        if (string_starts_with(quoted + 1, name) && quoted[1 + strlen(name)] == '"') {
            return (int)i;
        }
    }
    return -1;
}

/* The toolkit's and the system's headers belong outside the namespace, but under the same conditions. */
static void write_include(inliner *inliner, const char *target, bool opens_comment) {
    int index = find_header(inliner->source, target);
    if (index < 0) {
        size_t length =
            *target == '"' || *target == '<' ? 2 + strcspn(target + 1, "\">\n") : string_word_length(target);
        text_printf(&inliner->body, "}\n#include %.*s\nnamespace %s {\n", (int)length, target,
                    text_string(&inliner->name));
    } else if (!inliner->headers[index].open && !inliner->headers[index].settled) {
        write_file(inliner, inliner->source->headers[index].content, &inliner->headers[index]);
    }
    text_append(&inliner->body, opens_comment ? "/*\n" : "");
}

/* Gives whether it has opened an #ifndef, which is to last to the end of the file. */
static bool write_once(inliner *inliner, progress *own) {
    own->settled = inliner->conditions == 0;
    size_t start = inliner->body.length + strlen("#ifndef ");
    text_printf(&inliner->body, "#ifndef TUNER_ONCE_%td\n", own - inliner->headers);
    note_macro(inliner, text_string(&inliner->body) + start,
               inliner->body.failed ? 0 : inliner->body.length - 1 - start);
    text_printf(&inliner->body, "#define TUNER_ONCE_%td\n", own - inliner->headers);
    return true;
}

/* C linkage would ignore the namespace, and so the variants of one kernel would clash. Built-ins keep theirs. */
static void write_code(inliner *inliner, const char *line, size_t length) {
    const char linkage[] = "extern \"C\"";
    bool is_device_function = memmem(line, length, "__device__", strlen("__device__"));
    for (const char *found = NULL; !is_device_function && (found = memmem(line, length, linkage, strlen(linkage)));) {
        text_printf(&inliner->body, "%.*sextern \"C++\"", (int)(found - line), line);
        length -= (size_t)(found - line) + strlen(linkage);
        line = found + strlen(linkage);
    }
    text_append_bytes(&inliner->body, line, length);
    text_append(&inliner->body, "\n");
}

static void write_file(inliner *inliner, const char *content, progress *own) {
    own->open = true;
    bool guarded = false;
    bool in_comment = false;
    for (const char *line = content; *line && inliner->body.length <= MAX_UNIT_BYTES;) {
        const char *directive = in_comment ? NULL : directive_of(line);
        const char *target = after_word(directive, "include");
        const char *defined = after_word(directive, "define");
        size_t length = strcspn(line, "\n");
        in_comment = ends_in_comment(line, in_comment);

        if (target) {
            write_include(inliner, target, in_comment);
        } else if (after_word(after_word(directive, "pragma"), "once")) {
            guarded = guarded || write_once(inliner, own);
            text_append(&inliner->body, in_comment ? "/*\n" : "");
        } else {
            note_macro(inliner, defined, defined ? string_word_length(defined) : 0);
            inliner->conditions +=
                (directive && string_starts_with(directive, "if")) - !!after_word(directive, "endif");
            write_code(inliner, line, length);
        }
        line += length + (line[length] != '\0');
    }
    text_append(&inliner->body, guarded ? "#endif\n" : "");
    own->open = false;
}

const char *option_definition(const char *option) {
    return string_starts_with(option, "-D")                ? skip_blanks(option + strlen("-D"))
           : string_starts_with(option, "--define-macro=") ? option + strlen("--define-macro=")
                                                           : NULL;
}

static void write_definitions(inliner *inliner, const family *family, const unit *unit) {
    text *out = &inliner->body;
    for (size_t i = 0; i < family->option_count; i++) {
        const char *definition = option_definition(family->options[i]);
        size_t length = definition ? strcspn(definition, "=\n") : 0;
        if (definition) {
            const char *meaning = definition[length] == '=' ? definition + length + 1 : "1";
            note_macro(inliner, definition, string_word_length(definition));
            text_printf(out, "#define %.*s %.*s\n", (int)length, definition, (int)strcspn(meaning, "\n"), meaning);
        }
    }
    for (size_t i = 0; i < family->macro_count; i++) {
        note_macro(inliner, family->macros[i].name, strlen(family->macros[i].name));
        text_printf(out, "#define %s ", family->macros[i].name);
        value_format(unit->macros[i], out);
        text_append(out, "\n");
    }
}

static void write_offer(const unit *unit, text *out) {
    text_append(out, "\nstatic void tuner_offer(::tuner_standalone_1::Unit &tuner_unit) {\n");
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

static void append_enclosed(const inliner *inliner, text *out) {
    const char *name = NULL;
    json_t *unused = NULL;
    text_append(out, "\n/* ");
    spell_comment(inliner->source->path, out);
    text_append(out, " */\n");
    json_object_foreach(inliner->macros, name, unused) {
        text_printf(out, "#pragma push_macro(\"%s\")\n#undef %s\n", name, name);
    }
    text_printf(out, "namespace %s {\n%s}\n", text_string(&inliner->name), text_string(&inliner->body));
    json_object_foreach(inliner->macros, name, unused) {
        text_printf(out, "#pragma pop_macro(\"%s\")\n", name);
    }
}

bool unit_code_append(const family *family, const unit *unit, size_t number, text *out, error *err) {
    const source *source = unit->source;
    inliner inliner = {source, .headers = calloc(source->header_count + 1, sizeof(progress)), .macros = json_object()};
    text_printf(&inliner.name, "tuner_%s_unit_%zu", family->name, number);

    bool ok = (inliner.headers && inliner.macros) || error_out_of_memory(err);
    if (ok) {
        write_definitions(&inliner, family, unit);
        write_file(&inliner, source->content, &inliner.headers[source->header_count]);
        write_offer(unit, &inliner.body);
        append_enclosed(&inliner, out);
    }
    ok = ok && text_check(&inliner.name, err) && text_check(&inliner.body, err) &&
         (inliner.body.length <= MAX_UNIT_BYTES ||
          error_set(err, ERROR_LIMIT, "%s has more than %d MiB with its includes", source->path, MAX_UNIT_BYTES >> 20));

    free(inliner.headers);
    json_decref(inliner.macros);
    text_free(&inliner.name);
    text_free(&inliner.body);
    return ok;
}
