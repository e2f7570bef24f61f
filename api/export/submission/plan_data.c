#include "api/export/submission/plan_data.h"

#include <stdlib.h>

#include "base/json_text.h"

#define TENSOR_MAP_TYPE(id, tensor_map_type, ...) #tensor_map_type,

/* The latest launch of a kernel, which the next one is told apart from. */
typedef struct {
    json_t *step;
    size_t position;
} latest_launch;

static json_t *numbers_json(const int64_t *numbers, size_t count, size_t factor) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(list, json_integer(numbers[i] * (int64_t)factor));
    }
    return list;
}

static json_t *pointer_json(const plan *plan, plan_pointer pointer) {
    return json_pack("[sI]", plan->buffers[pointer.buffer].name, (json_int_t)pointer.offset_bytes);
}

static json_t *tensor_map_json(const plan *plan, const plan_argument *argument) {
    static const char *const types[] = {ELEMENT_TYPES(TENSOR_MAP_TYPE)};
    const plan_tensor *tensor = argument->tensor;
    element_type type = plan->buffers[argument->pointer.buffer].type;
    return json_pack("{so ss so so so sI}", "of", pointer_json(plan, argument->pointer), "type", types[type], "extents",
                     numbers_json(tensor->extents, tensor->rank, 1), "stride_bytes",
                     numbers_json(tensor->strides, tensor->rank - 1, element_size(type)), "box",
                     numbers_json(tensor->box, tensor->rank, 1), "swizzle_bytes", (json_int_t)tensor->swizzle_bytes);
}

static bool add_fields(const plan *plan, const plan_argument *argument, size_t base, json_t *step) {
    size_t offset = base + argument->offset;
    if (argument->kind == ARGUMENT_STRUCT) {
        for (size_t i = 0; i < argument->member_count; i++) {
            TRY(add_fields(plan, &argument->members[i], offset, step));
        }
        return true;
    }

    char key[24];
    snprintf(key, sizeof key, "@%zu", offset);
    json_t *field = argument->kind == ARGUMENT_TENSOR_MAP ? tensor_map_json(plan, argument)
                    : argument->kind == ARGUMENT_POINTER
                        ? pointer_json(plan, argument->pointer)
                        : json_pack("[II]", (json_int_t)argument->bytes, (json_int_t)argument->bits);
    return json_object_set_new(step, key, field) == 0;
}

static bool add_arguments(const plan *plan, const plan_launch *launch, json_t *step) {
    json_t *offsets = json_array();
    TRY(json_object_set_new(step, "arguments", offsets) == 0);
    size_t end = 0;
    for (const plan_argument *at = launch->arguments; at < launch->arguments + launch->argument_count; at++) {
        TRY(json_array_append_new(offsets, json_integer((json_int_t)at->offset)) == 0 && add_fields(plan, at, 0, step));
        end = at->offset + at->bytes;
    }
    return json_object_set_new(step, "argument_bytes", json_integer((json_int_t)end)) == 0;
}

/* An early or urgent launch is the same launch, only sooner. */
static json_t *geometry_json(const plan *plan, const plan_launch *launch) {
    json_t *constants = json_array();
    for (const plan_constant *at = launch->constants; at < launch->constants + launch->constant_count; at++) {
        json_array_append_new(constants, json_pack("{ss so sI}", "variable", at->variable, "from",
                                                   pointer_json(plan, at->from), "bytes", (json_int_t)at->bytes));
    }
    return json_pack("{so so so sI sI sI so}", "grid", numbers_json(launch->grid, 3, 1), "block",
                     numbers_json(launch->block, 3, 1), "cluster", numbers_json(launch->cluster, 3, 1), "shared",
                     (json_int_t)launch->options[LAUNCH_SHARED], "cooperative",
                     (json_int_t)launch->options[LAUNCH_COOPERATIVE], "persistent",
                     (json_int_t)launch->options[LAUNCH_PERSISTENT], "constants", constants);
}

static json_t *launch_json(const plan *plan, const plan_step *step, size_t kernel) {
    json_t *result = json_pack("{sI}", "kernel", (json_int_t)kernel);
    bool ok = result &&
              (step->kind == STEP_CALL || json_object_update_new(result, geometry_json(plan, &step->launch)) == 0) &&
              add_arguments(plan, &step->launch, result);
    json_decref(ok ? NULL : result);
    return ok ? result : NULL;
}

/* A plan may have thousands of launches, which differ in little. */
static json_t *difference_from(const latest_launch *latest, json_t *step) {
    json_t *changes = json_pack("{sI}", "like", (json_int_t)latest->position);
    bool has_same_members = json_object_size(latest->step) == json_object_size(step);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(step, key, member) {
        json_t *earlier = json_object_get(latest->step, key);
        has_same_members &= earlier && (json_equal(earlier, member) || json_object_set(changes, key, member) == 0);
    }
    json_decref(has_same_members ? NULL : changes);
    return has_same_members ? changes : json_incref(step);
}

static json_t *step_json(const plan *plan, size_t position, const size_t *kernels, latest_launch *launches) {
    const plan_step *step = &plan->steps.items[position];
    if (step->kind == STEP_MEMSET) {
        return json_pack("{so si sI}", "to", pointer_json(plan, step->to), "byte", step->byte, "bytes",
                         (json_int_t)step->bytes);
    }
    if (step->kind == STEP_COPY) {
        return json_pack("{so so sI}", "to", pointer_json(plan, step->to), "from", pointer_json(plan, step->from),
                         "bytes", (json_int_t)step->bytes);
    }

    latest_launch *latest = &launches[step->launch.kernel];
    json_t *whole = launch_json(plan, step, kernels[step->launch.kernel]);
    json_t *result = whole ? difference_from(latest, whole) : NULL;
    json_decref(latest->step);
    *latest = (latest_launch){whole, position};
    return result;
}

static void append_scratch(const plan *plan, text *out) {
    text_printf(out, "\"scratch_bytes\":%zu,\"zeroed_bytes\":%zu,\"scratch\":{", plan->scratch_bytes,
                plan->zeroed_bytes);
    for (const plan_buffer *at = plan->buffers; at < plan->buffers + plan->buffer_count; at++) {
        if (at->use == BUFFER_SCRATCH || at->use == BUFFER_ZEROED_SCRATCH) {
            text_printf(out, "\"%s\":%zu,", at->name, at->scratch_offset);
        }
    }
    text_append(out, "}");
}

bool plan_data_append(const plan *plan, kernel_table *table, text *out, error *err) {
    if (plan->communicates) {
        return error_set(err, ERROR_INVALID, "a submission runs on one rank");
    }
    size_t kernels[PLAN_MAX_KERNELS];
    latest_launch launches[PLAN_MAX_KERNELS] = {0};
    TRY(kernel_table_add(table, plan, kernels, err));

    text_append(out, "{");
    append_scratch(plan, out);
    text_append(out, ",\"steps\":[");
    for (size_t i = 0; i < plan->steps.count; i++) {
        text_append(out, "\n");
        text_take_json(out, step_json(plan, i, kernels, launches));
        text_append(out, ",");
    }
    text_append(out, "]}");

    for (size_t i = 0; i < plan->kernels.count; i++) {
        json_decref(launches[i].step);
    }
    return text_check(out, err);
}
