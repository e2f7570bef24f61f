#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "base/embedded.h"
#include "base/files.h"
#include "kernels/model/family.h"
#include "tuner/cli/command.h"

#define NAME_MARK "@NAME@"

extern const embedded_file starter_files[];
extern const embedded_file schema_files[];

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

typedef struct destination {
    const char *folder;
    char name[FAMILY_MAX_NAME + 1];
} destination;

static bool check_absent(const destination *destination, const embedded_file *file, error *err) {
    text path = {0};
    text_printf(&path, "%s/%s", destination->folder, base_name(file->path));
    struct stat status;
    bool ok =
        text_check(&path, err) &&
        (lstat(path.data, &status) != 0 ||
         error_set(err, ERROR_INVALID, "%s is already there, and nothing was written; name another folder", path.data));
    text_free(&path);
    return ok;
}

static bool write_file(const destination *destination, const embedded_file *file, error *err) {
    text content = {0};
    const char *rest = file->data;
    for (const char *mark = NULL; (mark = strstr(rest, NAME_MARK)); rest = mark + strlen(NAME_MARK)) {
        text_printf(&content, "%.*s%s", (int)(mark - rest), rest, destination->name);
    }
    text_append(&content, rest);

    text path = {0};
    text_printf(&path, "%s/%s", destination->folder, base_name(file->path));
    bool ok = text_check(&content, err) && text_check(&path, err) &&
              file_replace(path.data, content.data, content.length, err);
    text_free(&path);
    text_free(&content);
    return ok;
}

static bool for_each_file(const destination *destination,
                          bool (*visit)(const struct destination *, const embedded_file *, error *), error *err) {
    bool ok = true;
    for (const embedded_file *file = starter_files; ok && file->path; file++) {
        ok = visit(destination, file, err);
    }
    return ok && visit(destination, schema_files, err);
}

static bool name_after_folder(destination *destination, error *err) {
    char *resolved = realpath(destination->folder, NULL);
    if (!resolved) {
        return error_set_errno(err, "cannot use the folder %s", destination->folder);
    }
    family_name_from(base_name(resolved), destination->name);
    free(resolved);
    return true;
}

static bool run(const arguments *arguments, error *err) {
    destination destination = {.folder = argument_value(arguments, NULL)};
    if (!destination.folder[0]) {
        return error_set(err, ERROR_USAGE, "the folder's name is empty");
    }
    if (!for_each_file(&destination, check_absent, err) || !folder_create(destination.folder, err) ||
        !name_after_folder(&destination, err) || !for_each_file(&destination, write_file, err)) {
        return false;
    }

    if (argument_given(arguments, "json")) {
        return command_print_json(json_pack("{ss}", "family", destination.name), err);
    }
    const char *path = destination.folder;
    const char *here =
        string_is_identifier(path) ? "./" : ""; /* A bare word would first be taken for a known family. */
    printf("Wrote the family %s. Edit %s/family.json and the sources beside it, then:\n\n"
           "    tuner check %s%s\n    tuner tune %s%s\n",
           destination.name, path, here, path, here, path);
    return true;
}

const command init_command = {
    .name = "init",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Write a small working family, to edit into your own",
    .options = (const option[]){OPTION_JSON, {0}},
    .run = run,
};
