#include "api/export/cuda/inliner.h"

#include <stdlib.h>
#include <string.h>

#include "api/export/header/spelling.h"
#include "base/chars.h"
#include "base/map.h"

enum {
    MAX_INLINED_BYTES = 64 << 20
};

typedef struct {
    bool is_open;    /* It is being written out, so including it again would never end. */
    bool is_written; /* For good: it is included only once, and has been written out under no #if. */
} header_state;

typedef struct {
    const source *source;
    const enclosure *around;
    header_state *headers;
    int conditions; /* The #if blocks around the current line. */
    map macros;     /* The names that are defined, as its keys. */
    text body;
} inliner;

static void write_file(inliner *inliner, const char *content, header_state *own);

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
    error ignored;
    inliner->body.failed |= length > 0 && !map_put(&inliner->macros, name, length, NULL, &ignored);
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

/* The headers of libraries, the toolkit and the system belong outside the namespace, but under the same conditions. */
static void write_include(inliner *inliner, const char *target, bool opens_comment) {
    int index = find_header(inliner->source, target);
    if (index < 0) {
        size_t length =
            *target == '"' || *target == '<' ? 2 + strcspn(target + 1, "\">\n") : string_word_length(target);
        text_printf(&inliner->body, "%s#include %.*s\n%s", inliner->around->closing, (int)length, target,
                    inliner->around->opening);
    } else if (inliner->source->headers[index].library) {
        text_printf(&inliner->body, "%s#include <%s>\n%s", inliner->around->closing,
                    inliner->source->headers[index].name_in_library, inliner->around->opening);
    } else if (!inliner->headers[index].is_open && !inliner->headers[index].is_written) {
        write_file(inliner, inliner->source->headers[index].content, &inliner->headers[index]);
    }
    text_append(&inliner->body, opens_comment ? "/*\n" : "");
}

/* Opens an #ifndef, which is to last to the end of the file. */
static void write_guard(inliner *inliner, header_state *own) {
    char name[32];
    snprintf(name, sizeof name, "TUNER_ONCE_%td", own - inliner->headers);
    own->is_written = inliner->conditions == 0;
    note_macro(inliner, name, strlen(name));
    text_printf(&inliner->body, "#ifndef %s\n#define %s\n", name, name);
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

static void write_file(inliner *inliner, const char *content, header_state *own) {
    own->is_open = true;
    own->is_written = inliner->around->includes_once;
    bool guarded = false;
    bool in_comment = false;
    for (const char *line = content; *line && inliner->body.length <= MAX_INLINED_BYTES;) {
        const char *directive = in_comment ? NULL : directive_of(line);
        const char *target = after_word(directive, "include");
        const char *defined = after_word(directive, "define");
        size_t length = strcspn(line, "\n");
        in_comment = ends_in_comment(line, in_comment);

        if (target) {
            write_include(inliner, target, in_comment);
        } else if (after_word(after_word(directive, "pragma"), "once")) {
            if (!guarded) {
                write_guard(inliner, own);
            }
            guarded = true;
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
    own->is_open = false;
}

static void append_enclosed(const inliner *inliner, text *out) {
    text_append(out, "\n/* ");
    spell_comment(inliner->source->path, out);
    text_append(out, " */\n");
    for (const map_entry *at = inliner->macros.entries; at; at = map_next(at)) {
        text_printf(out, "#pragma push_macro(\"%s\")\n#undef %s\n", map_key(at), map_key(at));
    }
    text_printf(out, "%s%s%s", inliner->around->opening, text_string(&inliner->body), inliner->around->closing);
    for (const map_entry *at = inliner->macros.entries; at; at = map_next(at)) {
        text_printf(out, "#pragma pop_macro(\"%s\")\n", map_key(at));
    }
}

bool inliner_append(const source *source, const enclosure *around, text *out, error *err) {
    inliner inliner = {source, around, .headers = calloc(source->header_count + 1, sizeof(header_state))};
    TRY(inliner.headers || error_out_of_memory(err));

    header_state *own = &inliner.headers[source->header_count];
    write_file(&inliner, around->before, own);
    write_file(&inliner, source->content, own);
    text_append(&inliner.body, around->after);
    append_enclosed(&inliner, out);

    bool ok =
        text_check(&inliner.body, err) && (inliner.body.length <= MAX_INLINED_BYTES ||
                                           error_set(err, ERROR_LIMIT, "%s has more than %d MiB with its includes",
                                                     source->path, MAX_INLINED_BYTES >> 20));
    free(inliner.headers);
    map_free(&inliner.macros);
    text_free(&inliner.body);
    return ok;
}
