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
    MAX_INCLUDE_FOLDERS = 64,
    MAX_BASELINES = 16
};

#define MANIFEST_KEYS                                                                                                  \
    "$schema format name description source compiler include options macros shape parameters scalars define "          \
    "constraints prune only_device_code "                                                                              \
    "default buffers steps reference checker tolerance cases baselines work shapes ranges ranks nccl"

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
    TRY(reader_recover(reader, reader_object(reader, root, "a manifest", MANIFEST_KEYS)));
    TRY(reader_require(reader, root, "a manifest", "name") && reader_string(reader, root, "name", &family->name));
    TRY(reader_new_name(reader, reader_place(reader, root, "name"), family->name, NULL));
    return reader_string(reader, root, "description", &family->description) &&
           reader_string(reader, root, "$schema", &schema);
}

static bool read_compiler(reader *reader) {
    const char *name = compiler_names[COMPILER_AUTO];
    TRY(reader_string(reader, reader->root, "compiler", &name));
    TRY(reader_flag(reader, reader->root, "only_device_code", &(bool){false}));
    reader->finder.manifest = reader->finder.files ? NULL : reader->root;
    int found = string_index(name, compiler_names, COMPILER_COUNT);
    reader->finder.compiler = found < 0 ? COMPILER_AUTO : (compiler_kind)found;
    return found >= 0 || reader_fail(reader, reader_place(reader, reader->root, "compiler"),
                                     "\"compiler\" is auto, nvrtc or nvcc, not \"%s\"", name);
}

#define USE_INCLUDE_KEY "list the folder under \"include\", so that a change to its files is noticed"
#define USE_INCLUDE_LINE "use #include, so that a change to the file is noticed"
#define GPU_DECIDES "a kernel is compiled for the GPU that it is tuned on"

static bool read_options(reader *reader) {
    static const char *const refused[][2] = {
        {"-I", USE_INCLUDE_KEY},
        {"--include-path", USE_INCLUDE_KEY},
        {"-isystem", USE_INCLUDE_KEY},
        {"-include", USE_INCLUDE_LINE},
        {"--pre-include", USE_INCLUDE_LINE},
        {"-arch", GPU_DECIDES},
        {"--gpu-architecture", GPU_DECIDES},
        {"-gencode", GPU_DECIDES},
        {"--generate-code", GPU_DECIDES},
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
    if (!node) {
        return true;
    }
    TRY(reader_object(reader, node, "\"work\"", "bytes flops"));
    TRY(reader_expr(reader, node, "bytes", reader->names, &family->work_bytes));
    TRY(reader_expr(reader, node, "flops", reader->names, &family->work_flops));
    return reader_forbid_parameters(reader, node, "work", family->work_bytes) &&
           reader_forbid_parameters(reader, node, "work", family->work_flops);
}

static bool read_baselines(reader *reader) {
    family *family = reader->family;
    json_t *all = NULL;
    TRY(reader_member(reader, reader->root, "baselines", JSON_OBJECT, &all));
    TRY(json_object_size(all) <= MAX_BASELINES ||
        reader_fail(reader, all, "a family has at most %d baselines", MAX_BASELINES));
    TRY(family->baselines = arena_new(reader->arena, baseline, json_object_size(all), reader->err));

    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach(all, name, node) {
        baseline *added = &family->baselines[family->baseline_count++];
        TRY(added->name = reader_new_name(reader, node, name, NULL));
        TRY(read_steps(reader, all, name, false, &added->steps));
    }
    return true;
}

static bool read_sections(reader *reader) {
    TRY(read_identity(reader));
    TRY(reader_recover(reader, read_compiler(reader)));
    TRY(reader_recover(reader, read_options(reader)));
    TRY(name_the_gpu(reader));
    TRY(read_dimensions(reader));
    TRY(read_ranks(reader));
    TRY(read_parameters(reader));
    TRY(reader_recover(reader, read_nccl(reader)));
    TRY(read_buffers(reader));
    TRY(read_steps(reader, reader->root, "steps", false, &reader->family->steps));
    TRY(read_verification(reader));
    TRY(read_baselines(reader));
    TRY(read_work(reader));
    TRY(reader_recover(reader, check_family_macros(reader)));

    if (reader_mistake_count(reader) > 0) {
        *reader->err = reader->mistakes->items[--reader->mistakes->count];
        return false;
    }
    return find_unused_parameters(reader) && write_revision(reader);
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
    bool ok = setting.finder.folder && read_sections(&setting);
    map_free(&setting.bound_macros);
    if (!ok) {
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
