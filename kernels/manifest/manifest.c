#include "kernels/manifest/manifest.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "kernels/manifest/read_ranks.h"
#include "kernels/manifest/t1/default.h"
#include "kernels/manifest/t1/t1.h"
#include "kernels/model/config.h"

enum {
    MANIFEST_FORMAT = 1,
    MANIFEST_MAX_BYTES = 1 << 20,
    MAX_INCLUDE_FOLDERS = 64
};

#define MANIFEST_KEYS                                                                                                  \
    "$schema format name description source include options macros shape parameters scalars define constraints "       \
    "default buffers steps reference checker tolerance cases work shapes ranks nccl"

static bool read_identity(reader *reader) {
    const json_t *root = reader->root;
    int64_t format = 0;
    if (!json_is_object(root)) {
        return reader_fail(reader, root, "a manifest must be an object");
    }
    if (!reader_require(reader, root, "a manifest", "format") || !reader_integer(reader, root, "format", &format)) {
        return false;
    }
    if (format != MANIFEST_FORMAT) {
        return reader_fail(reader, reader_place(reader, root, "format"),
                           "this tuner reads manifests of format %d, not %lld", MANIFEST_FORMAT, (long long)format);
    }

    family *family = reader->family;
    const char *schema = NULL;
    family->description = "";
    return reader_recover(reader, reader_object(reader, root, "a manifest", MANIFEST_KEYS)) &&
           reader_require(reader, root, "a manifest", "name") && reader_string(reader, root, "name", &family->name) &&
           reader_new_name(reader, reader_place(reader, root, "name"), family->name, NULL) &&
           reader_string(reader, root, "description", &family->description) &&
           reader_string(reader, root, "$schema", &schema);
}

static bool read_options(reader *reader) {
    static const char *const refused[][2] = {
        {"-I", "list the folder under \"include\", so that a change to its files is noticed"},
        {"--include-path", "list the folder under \"include\", so that a change to its files is noticed"},
        {"-include", "use #include, so that a change to the file is noticed"},
        {"--pre-include", "use #include, so that a change to the file is noticed"},
        {"-arch", "a kernel is compiled for the GPU that it is tuned on"},
        {"--gpu-architecture", "a kernel is compiled for the GPU that it is tuned on"},
    };

    family *family = reader->family;
    source_finder *finder = &reader->finder;
    if (!reader_strings(reader, reader->root, "options", &family->options, &family->option_count) ||
        !reader_strings(reader, reader->root, "include", &finder->include_folders, &finder->include_folder_count)) {
        return false;
    }
    if (finder->include_folder_count > MAX_INCLUDE_FOLDERS) {
        finder->include_folder_count = 0;
        return reader_fail(reader, reader_place(reader, reader->root, "include"), "\"include\" has at most %d folders",
                           MAX_INCLUDE_FOLDERS);
    }

    for (size_t i = 0; i < family->option_count; i++) {
        for (size_t j = 0; j < COUNT_OF(refused); j++) {
            if (string_starts_with(family->options[i], refused[j][0])) {
                return reader_fail(reader, reader_place(reader, reader->root, "options"),
                                   "the option %s is refused: %s", family->options[i], refused[j][1]);
            }
        }
    }
    return true;
}

static bool name_the_gpu(reader *reader) {
    const scope **names = &reader->names;
    return scope_add_slot(names, "compute_capability", SLOT_COMPUTE_CAPABILITY, reader->arena, reader->err) &&
           scope_add_slot(names, "sm_count", SLOT_SM_COUNT, reader->arena, reader->err) &&
           scope_add_slot(names, "shared_memory_limit", SLOT_SHARED_MEMORY_LIMIT, reader->arena, reader->err);
}

static bool read_work(const reader *reader) {
    family *family = reader->family;
    const json_t *node = json_object_get(reader->root, "work");
    return !node || (reader_object(reader, node, "\"work\"", "bytes flops") &&
                     reader_expr(reader, node, "bytes", reader->names, &family->work_bytes) &&
                     reader_expr(reader, node, "flops", reader->names, &family->work_flops) &&
                     reader_forbid_parameters(reader, node, "work", family->work_bytes) &&
                     reader_forbid_parameters(reader, node, "work", family->work_flops));
}

static bool read_sections(reader *reader) {
    bool ok = read_identity(reader) && reader_recover(reader, read_options(reader)) && name_the_gpu(reader) &&
              read_dimensions(reader) && read_ranks(reader) && read_parameters(reader) &&
              reader_recover(reader, read_nccl(reader)) && read_buffers(reader) &&
              read_steps(reader, reader->root, "steps", false, &reader->family->steps) && read_verification(reader) &&
              read_work(reader);
    if (ok && reader_mistake_count(reader) > 0) {
        *reader->err = reader->mistakes->items[--reader->mistakes->count];
        return false;
    }
    return ok && write_revision(reader);
}

/* `setting` says where the manifest comes from, and where its mistakes go. */
static family *read_family(reader setting, json_t *root) {
    family *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(setting.err);
        return NULL;
    }

    const char *path = setting.file_name;
    const char *slash = strrchr(path, '/');
    setting.root = root;
    setting.family = setting.finder.family = result;
    result->arena = (arena){.limit_mib = FAMILY_MAX_MIB, .owner = "the family"};
    setting.arena = &result->arena;
    setting.finder.folder = arena_copy(&result->arena, path, slash ? (size_t)(slash + 1 - path) : 0, setting.err);
    if (!setting.finder.folder || !read_sections(&setting)) {
        family_free(result);
        return NULL;
    }
    return result;
}

static bool settle_t1_default(reader setting, json_t *manifest) {
    family *draft = read_family(setting, manifest);
    if (!draft) {
        return false;
    }

    config chosen = t1_choose_default(document_root(setting.document), draft);
    bool ok = json_object_set_new(manifest, "default", config_to_json(draft, &chosen)) == 0 ||
              error_out_of_memory(setting.err);
    family_free(draft);
    return ok;
}

/* A T1 file whose kernel cannot be run still has a space to count, and results to look up. */
static family *read_t1(reader setting, document *document) {
    json_t *space = t1_translate_space(document, setting.err);
    family *result = space && settle_t1_default(setting, space) ? read_family(setting, space) : NULL;
    if (result) {
        error why;
        setting.err = &why;
        family *whole = t1_translate_kernel(document, space, &why) ? read_family(setting, space) : NULL;
        if (whole) {
            family_free(result);
            result = whole;
        } else {
            result->untunable = arena_string(&result->arena, why.message, &(error){0});
        }
    }
    json_decref(space);
    return result;
}

static family *parse(reader setting, const char *content, size_t size) {
    document *document = document_parse(setting.file_name, content, size, setting.err);
    if (!document) {
        return NULL;
    }

    setting.document = document;
    json_t *root = document_root(document);
    family *result = t1_recognise(root) ? read_t1(setting, document) : read_family(setting, root);
    document_free(document);
    return result;
}

family *manifest_examine(const char *path, mistake_list *earlier, error *err) {
    text content = {0};
    bool ok = file_read(path, MANIFEST_MAX_BYTES, &content, err);
    reader setting = {.file_name = path, .mistakes = earlier, .err = err};
    family *result = ok ? parse(setting, text_string(&content), content.length) : NULL;
    text_free(&content);

    char origin[PATH_MAX];
    if (result && !(result->origin = arena_string(&result->arena, realpath(path, origin) ? origin : path, err))) {
        family_free(result);
        return NULL;
    }
    return result;
}

family *manifest_load_embedded(const embedded_file *files, const char *path, mistake_list *earlier, error *err) {
    const embedded_file *file = embedded_find(files, path);
    if (!file) {
        error_set(err, ERROR_NOT_FOUND, "%s: no such file", path);
        return NULL;
    }
    reader setting = {.file_name = path, .finder.files = files, .mistakes = earlier, .err = err};
    return parse(setting, file->data, file->size);
}

family *manifest_load_revision(const char *revision, error *err) {
    document *document = document_parse("revision", revision, strlen(revision), err);
    if (!document) {
        return NULL;
    }

    json_t *root = json_object_get(document_root(document), "manifest");
    const json_t *digests = json_object_get(document_root(document), "sources");
    family *result = NULL;
    if (root && json_is_object(digests)) {
        result = read_family(
            (reader){.document = document, .file_name = "revision", .finder.digests = digests, .err = err}, root);
    } else {
        error_set(err, ERROR_INVALID, "a family's revision needs \"manifest\" and \"sources\"");
    }
    document_free(document);
    return result;
}
