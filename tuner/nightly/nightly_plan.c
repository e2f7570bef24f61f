#include "tuner/nightly/nightly_plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/quantity.h"
#include "kernels/manifest/catalog.h"
#include "kernels/manifest/reader.h"
#include "kernels/model/ranks.h"
#include "kernels/model/shape.h"
#include "kernels/model/shape_range.h"
#include "kernels/model/world.h"

enum {
    PLAN_FORMAT = 1,
    MAX_PLAN_BYTES = 1 << 20,
    MAX_MISSED = 1000,
    MAX_RANKS = 1024
};

bool gpu_type_name_is_valid(const char *name) {
    size_t length = string_word_length(name);
    while (length > 0 && name[length] && strchr("-.+", name[length])) {
        length += 1 + string_word_length(name + length + 1);
    }
    return length > 0 && length <= GPU_TYPE_MAX_NAME && !name[length];
}

static bool read_duration(const reader *reader, const json_t *object, const char *key, double *result_s) {
    const json_t *node = json_object_get(object, key);
    if (json_number_value(node) > 0) {
        *result_s = json_number_value(node);
        return true;
    }
    return !node || (json_is_string(node) && duration_parse(json_string_value(node), result_s)) ||
           reader_fail(reader, reader_place(reader, object, key),
                       "\"%s\" must be a time such as \"90s\", \"45m\" or \"1h30m\"", key);
}

static bool read_count(const reader *reader, const json_t *object, const char *key, int64_t min, int64_t max,
                       int64_t *result) {
    return reader_integer(reader, object, key, result) &&
           ((*result >= min && *result <= max) ||
            reader_fail(reader, reader_place(reader, object, key), "\"%s\" must be from %" PRId64 " to %" PRId64, key,
                        min, max));
}

static bool read_threshold(const reader *reader, double *result) {
    const json_t *node = json_object_get(reader->root, "threshold_percent");
    if (node && (!json_is_number(node) || json_number_value(node) < 0)) {
        return reader_fail(reader, reader_place(reader, reader->root, "threshold_percent"),
                           "\"threshold_percent\" must be a number, 0 or more");
    }
    *result = node ? json_number_value(node) / 100 : *result;
    return true;
}

/* Takes the family, even on failure. */
static planned_family *add_family(nightly_plan *plan, family *added, error *err) {
    bool ok = added != NULL;
    for (size_t i = 0; ok && i < plan->families.count; i++) {
        const family *other = plan->families.items[i].family;
        ok = !string_equal(other->name, added->name) || digest_equal(&other->revision_id, &added->revision_id) ||
             error_set(err, ERROR_INVALID, "two different families are called %s", added->name);
    }
    if (!ok || !array_push(&plan->families, ((planned_family){.family = added}), err)) {
        family_free(added);
        return NULL;
    }

    static const shape no_dimensions;
    planned_family *result = &plan->families.items[plan->families.count - 1];
    result->shapes = added->dimension_count > 0 ? added->shapes : &no_dimensions;
    result->shape_count = added->dimension_count > 0 ? added->shape_count : 1;
    result->ranges = added->ranges;
    result->range_count = added->range_count;
    return result;
}

static bool add_installed_families(nightly_plan *plan, error *err) {
    catalog installed;
    bool ok = catalog_list(&installed, err);
    for (size_t i = 0; ok && i < installed.count; i++) {
        family *loaded = catalog_load(installed.names[i], err);
        if (loaded && loaded->steps.count == 0) {
            family_free(loaded);
        } else {
            ok = add_family(plan, loaded, err) != NULL;
        }
    }
    catalog_free(&installed);
    return ok;
}

/* A relative path starts at the plan's folder, so that a plan means the same wherever a scheduler starts it. */
static family *open_family(const reader *reader, const char *typed) {
    const char *plan_path = reader->file_name;
    text path = {0};
    text_printf(&path, "%.*s%s", typed[0] == '/' ? 0 : (int)(basename(plan_path) - plan_path), plan_path, typed);

    family *opened = string_is_identifier(typed) ? catalog_load(typed, reader->err) : NULL;
    bool is_path = !string_is_identifier(typed) ||
                   (!opened && reader->err->code == ERROR_NOT_FOUND && folder_exists(text_string(&path)));
    if (is_path && text_check(&path, reader->err)) {
        opened = catalog_open(path.data, reader->err);
    }
    text_free(&path);
    return opened;
}

/* With 0 ranks, the shape says how many it has. */
static bool read_shape(const family *family, const json_t *node, int ranks, shape *result, error *err) {
    if (ranks > 0) {
        return world_read_shape(family, node, ranks, result, err);
    }
    return json_is_string(node) ? shape_parse(family, json_string_value(node), result, err)
                                : shape_from_json(family, node, result, err);
}

static bool read_shapes(const reader *reader, const json_t *list, int ranks, planned_family *planned) {
    shape *shapes = arena_new(reader->arena, shape, json_array_size(list), reader->err);
    TRY(shapes);
    planned->shapes = shapes;
    planned->shape_count = json_array_size(list);
    planned->lists_shapes = true;

    for (size_t i = 0; i < planned->shape_count; i++) {
        const json_t *node = json_array_get(list, i);
        TRY(read_shape(planned->family, node, ranks, &shapes[i], reader->err) || reader_locate(reader, node));
    }
    return true;
}

/* The family's own shapes, for this many ranks. */
static bool set_ranks(const reader *reader, const json_t *node, int ranks, planned_family *planned) {
    shape *shapes = arena_new(reader->arena, shape, planned->shape_count, reader->err);
    TRY(shapes);
    for (size_t i = 0; i < planned->shape_count; i++) {
        shapes[i] = planned->shapes[i];
        TRY(world_set(planned->family, ranks, &shapes[i], reader->err) || reader_locate(reader, node));
    }
    planned->shapes = shapes;
    return true;
}

/* From the list, or without one the family's own. With 0 ranks, each range says how many it has. */
static bool read_ranges(const reader *reader, const json_t *item, const json_t *list, int ranks,
                        planned_family *planned) {
    const family *family = planned->family;
    size_t count = planned->lists_shapes ? json_array_size(list) : family->range_count;
    shape_range *ranges = arena_new(reader->arena, shape_range, count, reader->err);
    TRY(planned->ranges = ranges);
    planned->range_count = count;

    for (size_t i = 0; i < count; i++) {
        const json_t *node = list ? json_array_get(list, i) : item;
        ranges[i] = list ? ranges[i] : family->ranges[i];
        TRY(!list || shape_range_from_json(family, node, &ranges[i], reader->err) || reader_locate(reader, node));
        TRY(ranks == 0 || shape_range_set_world(family, ranks, &ranges[i], reader->err) || reader_locate(reader, node));
    }
    return true;
}

static bool read_family(const reader *reader, const json_t *node, nightly_plan *plan) {
    const char *name = json_string_value(node);
    const char *l2 = l2_state_names[L2_COLD];
    json_t *shapes = NULL;
    json_t *ranges = NULL;
    int64_t ranks = 0;
    if (!name) {
        TRY(reader_object(reader, node, "an item of \"families\"", "family shapes ranges l2 ranks"));
        TRY(reader_require(reader, node, "a family", "family"));
        TRY(reader_string(reader, node, "family", &name));
        TRY(reader_string(reader, node, "l2", &l2));
        TRY(reader_member(reader, node, "shapes", JSON_ARRAY, &shapes));
        TRY(reader_member(reader, node, "ranges", JSON_ARRAY, &ranges));
        TRY(!json_object_get(node, "ranks") || read_count(reader, node, "ranks", 1, MAX_RANKS, &ranks));
    }

    int state = string_index(l2, l2_state_names, L2_STATE_COUNT);
    if (state < 0) {
        return reader_fail(reader, json_object_get(node, "l2"), "\"l2\" must be \"cold\" or \"warm\"");
    }
    planned_family *planned = add_family(plan, open_family(reader, name), reader->err);
    if (!planned) {
        return reader_locate(reader, node);
    }
    planned->l2 = (l2_state)state;
    if (planned->family->steps.count == 0) {
        return reader_fail(reader, node, "%s has no \"steps\" to tune", name);
    }
    TRY(shapes || ranges ? read_shapes(reader, shapes, (int)ranks, planned)
                         : ranks == 0 || set_ranks(reader, node, (int)ranks, planned));
    return read_ranges(reader, node, ranges, (int)ranks, planned);
}

static bool read_families(const reader *reader, nightly_plan *plan) {
    json_t *list = NULL;
    bool ok = reader_member(reader, reader->root, "families", JSON_ARRAY, &list);
    if (ok && !list) {
        return add_installed_families(plan, reader->err);
    }
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        ok = read_family(reader, json_array_get(list, i), plan);
    }
    return ok && (plan->families.count > 0 ||
                  reader_fail(reader, list, "\"families\" is empty; leave it out to cover every family"));
}

static bool read_gpu_type(const reader *reader, const char *name, const json_t *node, nightly_plan *plan) {
    gpu_type type = {.name = arena_string(reader->arena, name, reader->err), .task_count = 1};
    TRY(type.name);
    TRY(reader_object(reader, node, "a GPU type", "tasks options"));
    TRY(read_count(reader, node, "tasks", 1, GPU_TYPE_MAX_TASKS, &type.task_count));
    TRY(reader_strings(reader, node, "options", &type.options, &type.option_count));
    if (!gpu_type_name_is_valid(name)) {
        return reader_fail(reader, node, "the GPU type \"%s\" needs a name of up to %d letters, digits and _ - . +",
                           name, GPU_TYPE_MAX_NAME);
    }

    /* sbatch would take any other word for the script. */
    for (size_t i = 0; i < type.option_count; i++) {
        if (type.options[i][0] != '-' || strspn(type.options[i], "-") == strlen(type.options[i])) {
            return reader_fail(reader, node, "\"%s\" is no option of sbatch; write each as one word: --partition=gpu",
                               type.options[i]);
        }
    }
    return array_push(&plan->gpu_types, type, reader->err);
}

static bool read_slurm(const reader *reader, nightly_plan *plan) {
    const json_t *slurm = json_object_get(reader->root, "slurm");
    json_t *types = NULL;
    bool ok = !slurm || (reader_object(reader, slurm, "\"slurm\"", "queue_wait gpu_types") &&
                         read_duration(reader, slurm, "queue_wait", &plan->queue_wait_s) &&
                         reader_member(reader, slurm, "gpu_types", JSON_OBJECT, &types));

    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach(types, name, node) {
        ok = ok && read_gpu_type(reader, name, node, plan);
    }
    return ok;
}

static bool read_plan(const reader *reader, nightly_plan *plan) {
    const json_t *root = reader->root;
    int64_t format = PLAN_FORMAT;
    TRY(reader_object(reader, root, "a plan", "format budget threshold_percent max_missed families slurm"));
    TRY(reader_integer(reader, root, "format", &format));
    if (format != PLAN_FORMAT) {
        return reader_fail(reader, root, "this tuner reads plans of format %d", PLAN_FORMAT);
    }

    TRY(read_duration(reader, root, "budget", &plan->budget_s));
    TRY(read_threshold(reader, &plan->threshold));
    TRY(read_count(reader, root, "max_missed", 0, MAX_MISSED, &plan->max_missed));
    TRY(read_families(reader, plan));
    return read_slurm(reader, plan);
}

bool nightly_plan_load(const char *path, nightly_plan *result, error *err) {
    *result = (nightly_plan){.budget_s = 3600, .threshold = 0.03, .max_missed = 100, .queue_wait_s = 3600};
    if (!path) {
        return add_installed_families(result, err);
    }

    text content = {0};
    document *parsed = file_read(path, MAX_PLAN_BYTES, &content, err)
                           ? document_parse(path, text_string(&content), content.length, err)
                           : NULL;
    reader reader = {.arena = &result->arena, .document = parsed, .file_name = path, .err = err};
    reader.root = parsed ? document_root(parsed) : NULL;
    bool ok = parsed && read_plan(&reader, result);
    document_free(parsed);
    text_free(&content);
    return ok;
}

void nightly_plan_free(nightly_plan *plan) {
    for (size_t i = 0; i < plan->families.count; i++) {
        family_free(plan->families.items[i].family);
    }
    free(plan->families.items);
    free(plan->gpu_types.items);
    arena_free(&plan->arena);
}

int nightly_plan_most_ranks(const nightly_plan *plan) {
    int most = 1;
    for (size_t i = 0; i < plan->families.count; i++) {
        const planned_family *planned = &plan->families.items[i];
        for (size_t j = 0; j < planned->shape_count; j++) {
            most = MAX(most, ranks_world(planned->family, &planned->shapes[j]));
        }
        for (size_t j = 0; j < planned->range_count; j++) {
            most = MAX(most, shape_range_world(planned->family, &planned->ranges[j]));
        }
    }
    return most;
}
