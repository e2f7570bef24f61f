#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "base/embedded.h"
#include "base/files.h"
#include "kernels/manifest/manifest.h"
#include "tuner/cli/command.h"
#include "tuner/draft/draft.h"

#define NAME_MARK "@NAME@"
#define MANIFEST_NAME "family.json"

extern const embedded_file starter_files[];
extern const embedded_file schema_files[];

typedef struct {
    const char *folder;
    char resolved[PATH_MAX];
    char name[FAMILY_MAX_NAME + 1];
} destination;

static bool check_absent(const destination *to, const char *name, error *err) {
    text path = {0};
    text_printf(&path, "%s/%s", to->folder, basename(name));
    struct stat status;
    bool ok =
        text_check(&path, err) &&
        (lstat(path.data, &status) != 0 ||
         error_set(err, ERROR_INVALID, "%s is already there, and nothing was written; name another folder", path.data));
    text_free(&path);
    return ok;
}

/* Creates the folder, and names the family after it. */
static bool prepare(destination *to, error *err) {
    TRY(to->folder[0] || error_set(err, ERROR_USAGE, "the folder's name is empty"));
    TRY(check_absent(to, MANIFEST_NAME, err) && check_absent(to, schema_files->path, err));
    TRY(folder_create(to->folder, err));
    TRY(realpath(to->folder, to->resolved) || error_set_errno(err, "cannot use the folder %s", to->folder));
    family_name_from(basename(to->resolved), to->name);
    return true;
}

static bool write_file(const destination *to, const char *name, const char *pattern, error *err) {
    text content = {0};
    const char *rest = pattern;
    for (const char *mark = NULL; (mark = strstr(rest, NAME_MARK)); rest = mark + strlen(NAME_MARK)) {
        text_printf(&content, "%.*s%s", (int)(mark - rest), rest, to->name);
    }
    text_append(&content, rest);

    text path = {0};
    text_printf(&path, "%s/%s", to->folder, basename(name));
    bool ok = text_check(&content, err) && text_check(&path, err) &&
              file_replace(path.data, content.data, content.length, err);
    text_free(&path);
    text_free(&content);
    return ok;
}

static bool write_starter(destination *to, error *err) {
    for (const embedded_file *file = starter_files; to->folder[0] && file->path; file++) {
        TRY(check_absent(to, file->path, err));
    }
    TRY(prepare(to, err));
    for (const embedded_file *file = starter_files; file->path; file++) {
        TRY(write_file(to, file->path, file->data, err));
    }
    return true;
}

/* From the manifest's folder, so that the two can move together; but absolute if they share only the root. */
static const char *path_from(const destination *to, const char *typed, arena *memory, error *err) {
    char target[PATH_MAX];
    TRY_OR(realpath(typed, target) || error_set_errno(err, "cannot use %s", typed), return NULL);

    text path = {0};
    size_t shared = strlen(to->resolved);
    while (shared > 0 && (strncmp(target, to->resolved, shared) != 0 || (target[shared] && target[shared] != '/'))) {
        shared = (size_t)((const char *)memrchr(to->resolved, '/', shared) - to->resolved);
        text_append(&path, "../");
    }
    text_append(&path, target[shared] ? target + shared + 1 : ".");
    const char *kept = text_check(&path, err) ? arena_string(memory, shared > 0 ? path.data : target, err) : NULL;
    text_free(&path);
    return kept;
}

static bool write_draft(const arguments *arguments, const file_contents *contents, destination *to, arena *memory,
                        error *err) {
    const function_definition *function = contents_choose(contents, argument_value(arguments, "kernel"), err);
    TRY(function && prepare(to, err));

    size_t count = argument_count(arguments, "include");
    const char **folders = arena_new(memory, const char *, count, err);
    draft_setting setting = {to->name, path_from(to, contents->source->path, memory, err), folders, count};
    TRY(folders && setting.source_path);
    for (size_t i = 0; i < count; i++) {
        TRY(folders[i] = path_from(to, argument_at(arguments, "include", i), memory, err));
    }

    text manifest = {0};
    bool ok =
        draft_append(contents, function, &setting, &manifest, err) && write_file(to, MANIFEST_NAME, manifest.data, err);
    text_free(&manifest);
    return ok;
}

static bool draft_from(const arguments *arguments, const char *path, destination *to, arena *memory, error *err) {
    size_t count = argument_count(arguments, "include");
    const char **folders = arena_new(memory, const char *, count, err);
    TRY(folders);
    for (size_t i = 0; i < count; i++) {
        folders[i] = argument_at(arguments, "include", i);
        TRY(folder_exists(folders[i]) ||
            error_set(err, ERROR_NOT_FOUND, "--include: there is no folder %s", folders[i]));
    }
    TRY(to->folder || (to->folder = arena_copy(memory, basename(path), strcspn(basename(path), "."), err)));

    file_contents contents;
    bool ok = contents_read(path, folders, count, &contents, err);
    if (ok) {
        text listing = {0};
        contents_describe(&contents, &listing);
        fprintf(argument_given(arguments, "json") ? stderr : stdout, "%s\n", text_string(&listing));
        fflush(stdout);
        text_free(&listing);
        ok = write_draft(arguments, &contents, to, memory, err);
    }
    contents_free(&contents);
    return ok;
}

static bool report(const arguments *arguments, const destination *to, error *err) {
    if (argument_given(arguments, "json")) {
        return command_print_json(json_pack("{ss}", "family", to->name), err);
    }

    const char *path = to->folder;
    if (argument_given(arguments, "from")) {
        printf("Drafted the family %s. See to each " MANIFEST_BLANK " in %s/" MANIFEST_NAME ", then:\n", to->name,
               path);
    } else {
        printf("Wrote the family %s. Edit %s/" MANIFEST_NAME " and the sources beside it, then:\n", to->name, path);
    }
    const char *here = string_is_identifier(path) ? "./" : ""; /* A bare word might be a known family's name. */
    printf("\n    tuner check %s%s\n    tuner tune %s%s\n", here, path, here, path);
    return true;
}

static bool run(const arguments *arguments, error *err) {
    const char *from = argument_value(arguments, "from");
    destination to = {.folder = argument_value(arguments, NULL)};
    if (!from && (!to.folder || argument_given(arguments, "kernel") || argument_given(arguments, "include"))) {
        return error_set(err, ERROR_USAGE, "%s",
                         to.folder ? "--kernel and --include need --from" : "name a folder, or a source with --from");
    }

    arena memory = {0};
    bool ok = from ? draft_from(arguments, from, &to, &memory, err) : write_starter(&to, err);
    ok = ok && write_file(&to, schema_files->path, schema_files->data, err) && report(arguments, &to, err);
    arena_free(&memory);
    return ok;
}

static const option options[] = {
    {.name = "from", .value = "FILE", .help = "draft a manifest for this CUDA file (DIR defaults to its name)"},
    {.name = "kernel", .value = "NAME", .help = "its kernel or launcher to tune, if it has several"},
    {.name = "include", .value = "DIR", .help = "a folder of its headers", .letter = 'I', .repeats = true},
    OPTION_JSON,
    {0},
};

const command init_command = {
    .name = "init",
    .operands = "[DIR]",
    .max_operands = 1,
    .summary = "Draft a family for your own CUDA file, or write a small working one",
    .options = options,
    .run = run,
};
