#include "kernels/source/constants.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "base/text.h"
#include "kernels/model/launcher.h"

#define PLACEHOLDER_PREFIX "TUNER_VALUE_"

/* After one of these, a name that ends a declarator is being declared. */
#define TYPE_WORDS                                                                                                     \
    "auto bool char class double float int int32_t int64_t long short size_t typename uint uint32_t uint64_t unsigned"

/* How well a definition fits a name. Only the best count. */
typedef enum {
    FIT_NONE,
    FIT_IN_LIBRARY,
    FIT_INNER, /* It lies in a scope that the name leaves out. */
    FIT_EXACT
} fit;

typedef struct {
    const char *name;
    const char *word; /* Its last part. */
    option_list options;
    constant_binding *result;

    fit best;
    text full_name;  /* Of the first definition that fits best. */
    text other_name; /* Of one that fits as well, in another scope. */
    bool is_conditional_macro;

    size_t mentions;
    bool is_declared; /* As a parameter or a variable, which a macro of this name would break. */
    bool is_expected; /* An #if asks about it, or its definition is switched off. */
    bool pastes_tokens;
} search;

bool macro_is_for_toolkit(const char *name) {
    static const char *const prefixes[] = {"_", "CCCL", "CU", "LIBCU", "NDEBUG", "NV", "THRUST"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (string_starts_with(name, prefixes[i])) {
            return true;
        }
    }
    return false;
}

/* Kernel Tuner's sources keep their own values under `#ifndef kernel_tuner`. */
static bool is_switched_off(const constant_definition *definition, option_list options) {
    bool is_off = false;
    for (size_t i = 0; definition->unless.length > 0 && i < options.count - options.macro_count; i++) {
        const char *option = options.items[i];
        is_off |= string_starts_with(option, "-D") && cpp_equal(cpp_first(option + 2), definition->unless);
    }
    return is_off;
}

static fit fit_of(const search *search, const constant_definition *definition, bool in_library) {
    size_t wanted = (size_t)(search->word - search->name);
    size_t length = strlen(definition->scope);
    if (wanted > length) {
        return FIT_NONE;
    }

    const char *tail = definition->scope + length - wanted;
    if (strncmp(tail, search->name, wanted) != 0 || (wanted > 0 && wanted < length && tail[-1] != ':')) {
        return FIT_NONE;
    }
    bool is_exact = wanted == length || (wanted == 0 && definition->kind == CONSTANT_MACRO);
    if (in_library) {
        return is_exact || wanted > 0 ? FIT_IN_LIBRARY : FIT_NONE;
    }
    return is_exact ? FIT_EXACT : FIT_INNER;
}

static bool offer_definition(search *search, const constant_definition *definition, size_t index, header file,
                             error *err) {
    if (!cpp_is(definition->name, search->word)) {
        return true;
    }
    if (is_switched_off(definition, search->options)) {
        search->is_expected = true;
        return true;
    }

    fit found = fit_of(search, definition, file.library != NULL);
    if (found == FIT_NONE || found < search->best) {
        return true;
    }
    if (found > search->best) {
        search->best = found;
        search->result->sites.count = 0;
        text_truncate(&search->other_name, 0);
        text_truncate(&search->full_name, 0);
        text_printf(&search->full_name, "%s%s", definition->scope, search->word);
    } else if (found == FIT_INNER) {
        size_t length = strlen(definition->scope);
        bool is_same = search->full_name.length == length + strlen(search->word) &&
                       string_starts_with(text_string(&search->full_name), definition->scope);
        if (!is_same && search->other_name.length == 0) {
            text_printf(&search->other_name, "%s%s", definition->scope, search->word);
        }
    }

    search->result->is_macro |= definition->kind == CONSTANT_MACRO;
    search->is_conditional_macro = definition->kind == CONSTANT_MACRO && definition->is_conditional;
    constant_site site = {index, (size_t)(definition->value - file.content), definition->value_length};
    return array_push(&search->result->sites, site, err);
}

static void note_directive(search *search, cpp_token directive) {
    cpp_token keyword = cpp_enter(directive);
    for (cpp_token at = cpp_next(keyword); at.kind != CPP_END; at = cpp_next(at)) {
        bool is_mention = cpp_is(at, search->word) && !cpp_is(keyword, "undef");
        search->mentions += is_mention;
        search->is_expected |= is_mention && !cpp_among(keyword, "define pragma");
    }
}

/* A library's code has names of its own, so only what it asks the preprocessor counts. */
static void note_mentions(search *search, header file) {
    cpp_token previous = {0};
    for (cpp_token at = cpp_first(file.content); at.kind != CPP_END; previous = at, at = cpp_next(at)) {
        if (at.kind == CPP_DIRECTIVE && !(file.library && cpp_is(cpp_enter(at), "define"))) {
            note_directive(search, at);
        } else if (!file.library && cpp_is(at, search->word)) {
            search->mentions++;
            search->is_declared |= cpp_among(previous, TYPE_WORDS) && cpp_among(cpp_next(at), ", > = ) ;");
        }
    }
}

static bool search_file(search *search, size_t index, header file, error *err) {
    search->pastes_tokens |= !file.library && strstr(file.content, "##");
    if (!strstr(file.content, search->word)) {
        return true;
    }
    note_mentions(search, file);

    outline found;
    bool ok = outline_read(file.content, &found, err);
    for (size_t i = 0; ok && i < found.constants.count; i++) {
        ok = offer_definition(search, &found.constants.items[i], index, file, err);
    }
    outline_free(&found);
    return ok;
}

static bool search_files(search *search, const source *source, bool of_libraries, error *err) {
    for (size_t i = 0; i <= source->header_count; i++) {
        header file = source_file(source, i);
        TRY((file.library != NULL) != of_libraries || search_file(search, i, file, err));
    }
    return true;
}

static bool library_mentions(header file, const char *word) {
    const char *content = file.library && strstr(file.content, word) ? file.content : "";
    for (cpp_token at = cpp_first(content); at.kind != CPP_END; at = cpp_next(at)) {
        for (cpp_token inner = at.kind == CPP_DIRECTIVE ? cpp_enter(at) : (cpp_token){0}; inner.kind != CPP_END;
             inner = cpp_next(inner)) {
            if (cpp_is(inner, word)) {
                return true;
            }
        }
        if (cpp_is(at, word)) {
            return true;
        }
    }
    return false;
}

static bool conclude(const search *search, const source *source, error *err) {
    constant_binding *result = search->result;
    bool has_scope = search->word != search->name;
    if (search->other_name.length > 0) {
        return error_set(err, ERROR_INVALID, "%s defines both %s and %s; write the one to tune in full", source->path,
                         text_string(&search->full_name), text_string(&search->other_name));
    }

    bool may_be_hidden =
        search->pastes_tokens || string_equal(search->name, TUNER_LAUNCHER_SETUP) || macro_is_for_toolkit(search->name);
    if (result->sites.count > 0) {
        result->needs_macro = !has_scope && result->sites.count == 1 && search->is_conditional_macro;
        result->is_used = search->mentions > result->sites.count || search->best == FIT_IN_LIBRARY || may_be_hidden;
    } else if (!has_scope) {
        result->needs_macro = search->is_expected || (!search->is_declared && (search->mentions > 0 || may_be_hidden));
        result->is_used = result->needs_macro;
    }

    result->is_macro |= result->needs_macro;
    for (size_t i = 0; result->is_macro && !result->is_used && i < source->header_count; i++) {
        result->is_used = library_mentions(source->headers[i], search->word);
    }
    return true;
}

bool constant_bind(const source *source, const char *name, option_list options, constant_binding *result, error *err) {
    *result = (constant_binding){0};
    const char *colon = strrchr(name, ':');
    search search = {.name = name, .word = colon ? colon + 1 : name, .options = options, .result = result};

    bool ok = search_files(&search, source, false, err) &&
              (result->sites.count > 0 || search.is_declared || search_files(&search, source, true, err));
    ok = ok && text_check(&search.full_name, err) && conclude(&search, source, err);
    text_free(&search.full_name);
    text_free(&search.other_name);
    return ok;
}

typedef struct {
    constant_site site;
    const char *placeholder;
} replacement;

typedef struct {
    const source *original;
    option_list given;
    arena *memory;
    header *files; /* The source, and then its headers. */
    ARRAY(replacement) replacements;
    const char **options;
    size_t option_count;
    error *err;
} specializer;

/* Frees the text. */
static char *keep(specializer *state, text *made) {
    char *kept = text_check(made, state->err) ? arena_string(state->memory, text_string(made), state->err) : NULL;
    text_free(made);
    return kept;
}

static bool add_definition(specializer *state, const char *name, const char *meaning) {
    text option = {0};
    text_printf(&option, "-D%s=%s", name, meaning);
    return (state->options[state->option_count++] = keep(state, &option)) != NULL;
}

/* One that differs from variant to variant is the family's own code after all, which an export must paste. */
static void adopt_library(specializer *state, const char *library) {
    for (size_t i = 0; library && i <= state->original->header_count; i++) {
        state->files[i].library = state->files[i].library == library ? NULL : state->files[i].library;
    }
}

static bool add_binding(specializer *state, const char *name, const char *meaning, const constant_binding *binding) {
    const char *word = strchr(name, ':') ? strrchr(name, ':') + 1 : name;
    for (size_t i = 0; binding->is_macro && i <= state->original->header_count; i++) {
        adopt_library(state, library_mentions(state->files[i], word) ? state->files[i].library : NULL);
    }
    if (binding->sites.count == 0) {
        return !binding->needs_macro || add_definition(state, name, meaning);
    }

    text spelt = {0};
    text_printf(&spelt, PLACEHOLDER_PREFIX "%s", name);
    char *placeholder = keep(state, &spelt);
    TRY(placeholder);
    for (char *colon = placeholder; (colon = strchr(colon, ':'));) {
        *colon = '_';
    }

    for (size_t i = 0; i < binding->sites.count; i++) {
        TRY(array_push(&state->replacements, ((replacement){binding->sites.items[i], placeholder}), state->err));
    }
    /* The source may then define it again, which is allowed since it does so in the same words. */
    TRY(!binding->needs_macro || add_definition(state, name, placeholder));
    return add_definition(state, placeholder, meaning);
}

static bool add_macro(specializer *state, const char *option) {
    size_t length = strcspn(option, "=");
    const char *name = arena_copy(state->memory, option + strlen("-D"), length - strlen("-D"), state->err);
    constant_binding binding = {0};
    bool ok = name && constant_bind(state->original, name, state->given, &binding, state->err) &&
              add_binding(state, name, option + length + 1, &binding);
    free(binding.sites.items);
    return ok;
}

static int compare_replacements(const void *a, const void *b) {
    const constant_site *left = &((const replacement *)a)->site;
    const constant_site *right = &((const replacement *)b)->site;
    return left->file != right->file ? (left->file > right->file) - (left->file < right->file)
                                     : (left->offset > right->offset) - (left->offset < right->offset);
}

/* Rewrites one file with the replacements from *next on that are its own. */
static bool replace_in_file(specializer *state, size_t *next) {
    size_t index = state->replacements.items[*next].site.file;
    header *file = &state->files[index];
    text rewritten = {0};
    size_t copied = 0;
    for (; *next < state->replacements.count && state->replacements.items[*next].site.file == index; ++*next) {
        const replacement *at = &state->replacements.items[*next];
        if (at->site.offset < copied) {
            text_free(&rewritten);
            return error_set(state->err, ERROR_INVALID, "two names under \"macros\" mean the constant at %s:%d",
                             file->name, line_of(file->content, file->content + at->site.offset));
        }
        text_append_bytes(&rewritten, file->content + copied, at->site.offset - copied);
        text_printf(&rewritten, "%s%s", at->site.length > 0 ? "" : " ", at->placeholder);
        for (copied = at->site.offset; copied < at->site.offset + at->site.length; copied++) {
            text_append(&rewritten, file->content[copied] == '\n' ? " \\\n" : "");
        }
    }
    text_append(&rewritten, file->content + copied);
    TRY(file->content = keep(state, &rewritten));
    adopt_library(state, file->library);
    return true;
}

static bool specialize(specializer *state) {
    option_list given = state->given;
    for (size_t i = 0; i < given.count; i++) {
        if (i < given.count - given.macro_count) {
            state->options[state->option_count++] = given.items[i];
        } else {
            TRY(add_macro(state, given.items[i]));
        }
    }

    if (state->replacements.count > 0) {
        qsort(state->replacements.items, state->replacements.count, sizeof(replacement), compare_replacements);
    }
    for (size_t next = 0; next < state->replacements.count;) {
        TRY(replace_in_file(state, &next));
    }
    return true;
}

bool source_specialize(const source *source, option_list options, arena *memory, specialized_source *result,
                       error *err) {
    if (!source->content) {
        return error_set(err, ERROR_NOT_FOUND, "the text of %s is not at hand", source->path);
    }
    specializer state = {.original = source, .given = options, .memory = memory, .err = err};
    TRY(state.files = arena_new(memory, header, source->header_count + 1, err));
    TRY(state.options = arena_new(memory, const char *, options.count + options.macro_count, err));
    for (size_t i = 0; i <= source->header_count; i++) {
        state.files[i] = source_file(source, i);
    }

    bool ok = specialize(&state);
    free(state.replacements.items);

    size_t macro_count = state.option_count - (options.count - options.macro_count);
    *result = (specialized_source){*source, {state.options, state.option_count, macro_count}};
    result->source.content = state.files[0].content;
    result->source.headers = state.files + 1;
    return ok;
}
