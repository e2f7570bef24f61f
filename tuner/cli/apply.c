#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/winners/selector.h"
#include "base/chars.h"
#include "base/files.h"
#include "db/store/families.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/source/rewrite.h"
#include "tuner/cli/stored.h"
#include "tuner/cli/stored_winner.h"
#include "tuner/cli/target.h"
#include "tuner/workers/devices.h"

/* Without --gpu, the only stored model, or else this machine's. */
static bool find_gpu(const arguments *arguments, store *store, gpu_model *result, error *err) {
    int64_t sm_count = 0;
    TRY(argument_integer(arguments, "sm-count", 1, INT16_MAX, &sm_count, err));
    winner_selector selector = {.gpu = argument_value(arguments, "gpu"), .sm_count = (int)sm_count};
    if (selector_find_gpu(store, &selector, result, err)) {
        return true;
    }

    device_list local;
    TRY(!selector.gpu && err->code == ERROR_USAGE && devices_list(&local, &(error){0}));
    *result = local.cards[0].gpu;
    return true;
}

static bool find_winner(const arguments *arguments, store *store, problem *target, config *result, error *err) {
    stored_winner found;
    TRY(find_gpu(arguments, store, &target->gpu, err));
    TRY(stored_winner_find(store, target, argument_given(arguments, "warm") ? L2_WARM : L2_COLD, &found, err));
    if (!found.exists) {
        error_set(err, ERROR_NOT_FOUND, "these sources have no winner on %s; `tuner tune` finds one", target->gpu.name);
        return shape_blame(target->family, &target->shape, err);
    }
    if (!found.is_exact) {
        fputs("warning: this shape was not tuned on this GPU, so the patch has the nearest winner\n", stderr);
    }
    *result = found.config;
    return true;
}

static bool choose(const arguments *arguments, store *store, problem *target, config *result, error *err) {
    const char *shape = argument_value(arguments, "shape");
    const char *typed = argument_value(arguments, "config");
    target->shape = target_first_shape(target->family);
    TRY(!shape || shape_parse(target->family, shape, &target->shape, err));
    if (!typed) {
        return find_winner(arguments, store, target, result, err);
    }
    TRY(argument_given(arguments, "gpu") ? find_gpu(arguments, store, &target->gpu, err)
                                         : target_gpu(NULL, &target->gpu, err));
    return config_parse_for(target, typed, result, err) && problem_allows(target, result, err);
}

static slot_set macro_uses(const macro *macros, size_t count) {
    slot_set uses = 0;
    for (size_t i = 0; i < count; i++) {
        uses |= expr_uses(macros[i].value);
    }
    return uses;
}

static slot_set step_macro_uses(step_list steps) {
    slot_set uses = 0;
    for (size_t i = 0; i < steps.count; i++) {
        const step *given = &steps.items[i];
        uses |= macro_uses(given->launch.macros, given->launch.macro_count) | step_macro_uses(given->steps);
    }
    return uses;
}

static void print_what_is_left(const family *family, const config *chosen, const source_rewrite *rewrite) {
    slot_set uses = macro_uses(family->macros, family->macro_count) | step_macro_uses(family->steps);
    for (size_t i = 0; i < family->parameter_count; i++) {
        if (!(uses & slot_range(SLOT_FIRST_PARAMETER + i, 1)) && !(family->unused_parameters >> i & 1)) {
            text value = {0};
            value_format(config_value(family, chosen, i), &value);
            fprintf(stderr, "note: %s is no constant of the sources; pass %s where you launch\n",
                    family->parameters[i].name, text_string(&value));
            text_free(&value);
        }
    }
    for (size_t i = 0; i < rewrite->undefined.count; i++) {
        fprintf(stderr, "note: build with %s, which the sources may leave undefined\n", rewrite->undefined.items[i]);
    }
}

/* Leaves out the constants that have their values already. */
static patch changes_of(rewritten_file *file) {
    size_t count = 0;
    for (size_t i = 0; i < file->edits.count; i++) {
        edit each = file->edits.items[i];
        if (strlen(each.replacement) != each.length ||
            !string_starts_with(file->content + each.offset, each.replacement)) {
            file->edits.items[count++] = each;
        }
    }
    return (patch){file->content, file->edits.items, count};
}

/* From the current folder if the file lies under it, and else from the root. */
static const char *path_in_patch(const char *path) {
    char here[PATH_MAX];
    size_t length = getcwd(here, sizeof here) ? strlen(here) : 0;
    if (length > 1 && string_starts_with(path, here) && path[length] == '/') {
        return path + length + 1;
    }
    if (length != 1) {
        fprintf(stderr, "note: %s is not under this folder, so give it to `patch -p1 -d /`, or use --write\n", path);
    }
    return path + 1;
}

static bool write_file(const char *path, const patch *changes, error *err) {
    text result = {0};
    patch_append_result(changes, &result);
    struct stat before;
    bool ok = (stat(path, &before) == 0 && access(path, W_OK) == 0) || error_set_errno(err, "cannot write %s", path);
    ok = ok && text_check(&result, err) && file_replace(path, result.data, result.length, err);
    ok = ok &&
         (chmod(path, before.st_mode & ALLPERMS) == 0 || error_set_errno(err, "cannot restore the mode of %s", path));
    text_free(&result);
    return ok;
}

static bool make_patch(const arguments *arguments, source_rewrite *rewrite, text *diff, error *err) {
    bool writes = argument_given(arguments, "write");
    size_t constants = 0;
    for (size_t i = 0; i < rewrite->files.count; i++) {
        rewritten_file *file = &rewrite->files.items[i];
        constants += file->edits.count;
        patch changes = changes_of(file);
        if (changes.count > 0) {
            patch_append_diff(&changes, writes ? basename(file->path) : path_in_patch(file->path), diff);
            TRY(!writes || write_file(file->path, &changes, err));
        }
    }

    if (constants == 0) {
        return error_set(err, ERROR_INVALID,
                         "the sources define none of the tuned values, so there is nothing to patch; "
                         "`tuner export --format cuda` writes the kernel with its launch");
    }
    if (diff->length == 0) {
        fputs("note: the sources have these values already\n", stderr);
    }
    return text_check(diff, err);
}

static bool apply(const arguments *arguments, const problem *target, const config *chosen, error *err) {
    const family *family = target->family;
    plan *built = plan_build(target, chosen, &family->steps, err);
    TRY(built);

    source_rewrite rewrite;
    text diff = {0};
    bool ok = source_rewrite_find(built, &rewrite, err);
    if (ok) {
        print_what_is_left(family, chosen, &rewrite);
        ok = make_patch(arguments, &rewrite, &diff, err);
    }
    if (ok && argument_given(arguments, "json")) {
        ok = command_print_json(json_pack("{ss so so?}", "family", family->name, "config",
                                          config_to_json(family, chosen), "patch", json_string(text_string(&diff))),
                                err);
    } else if (ok) {
        fputs(text_string(&diff), stdout);
    }

    text_free(&diff);
    source_rewrite_free(&rewrite);
    plan_free(built);
    return ok;
}

static bool run(const arguments *arguments, error *err) {
    store_mode mode = argument_given(arguments, "config") ? STORE_READ_IF_ANY : STORE_READ;
    store *store = store_open(argument_value(arguments, "db"), mode, err);
    family *opened = store ? families_open_sources(store, argument_value(arguments, NULL), err) : NULL;
    problem target = {.family = opened};
    config chosen;
    bool ok = opened && choose(arguments, store, &target, &chosen, err) && apply(arguments, &target, &chosen, err);
    family_free(opened);
    store_close(store);
    return ok;
}

static const option options[] = {
    OPTION_SHAPE,
    OPTIONS_STORED_GPU,
    {.name = "warm", .help = "take the winner that was tuned with --warm"},
    {.name = "config", .value = "C", .help = "take this in place of the winner"},
    {.name = "write", .help = "change the files too"},
    OPTION_DB,
    OPTION_JSON,
    {0},
};

const command apply_command = {
    .name = "apply",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Print a patch that sets the winning constants in the source",
    .options = options,
    .run = run,
};
