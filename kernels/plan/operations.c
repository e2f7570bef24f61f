#include <inttypes.h>

#include "base/chars.h"
#include "kernels/plan/builder.h"

bool builder_integer(builder *builder, const expr *formula, const char *what, int64_t min, int64_t max,
                     int64_t *result) {
    if (!formula) {
        return true;
    }
    if (!expr_integer(formula, &builder->bindings, result, builder->err)) {
        return error_prefix(builder->err, "%s", what);
    }
    return (*result >= min && *result <= max) ||
           error_set(builder->err, ERROR_INVALID, "%s is %" PRId64 ", but must be at %s %" PRId64, what, *result,
                     *result < min ? "least" : "most", *result < min ? min : max);
}

bool builder_truth(builder *builder, const expr *formula, const char *what, bool *result) {
    return !formula || expr_truth(formula, &builder->bindings, result, builder->err) ||
           error_prefix(builder->err, "%s", what);
}

bool builder_spell(builder *builder, const expr *formula, text *out) {
    arena lists = {0};
    value result;
    bool ok = expr_evaluate(formula, &builder->bindings, &lists, &result, builder->err) &&
              (result.kind != VALUE_LIST || error_set(builder->err, ERROR_INVALID, "a list cannot be compiled in"));
    if (ok) {
        value_format(result, out);
    }
    arena_free(&lists);
    return ok;
}

static bool evaluate_list(builder *builder, const expr_list *list, const char *what, int64_t min, int64_t *results) {
    bool ok = true;
    for (size_t i = 0; ok && i < list->count; i++) {
        ok = builder_integer(builder, list->items[i], what, min, INT64_MAX, &results[i]);
    }
    return ok;
}

bool builder_pointer(builder *builder, const step_pointer *given, plan_pointer *result) {
    const plan_buffer *buffer = &builder->plan->buffers[given->buffer];
    int64_t offset = 0;
    if (!builder_integer(builder, given->offset, "the offset", 0, (int64_t)buffer->count, &offset)) {
        return error_prefix(builder->err, "%s", builder->plan->family->buffers[given->buffer].name);
    }
    *result = (plan_pointer){given->buffer, (size_t)offset * element_size(buffer->type)};
    return true;
}

static bool evaluate_scalar(builder *builder, const step_argument *given, plan_argument *result) {
    const char *type = element_name(given->type);
    if (element_is_float(given->type)) {
        result->scalar = value_float(0);
        return expr_real(given->scalar, &builder->bindings, &result->scalar.real, builder->err) &&
               element_encode(given->type, result->scalar, &(double){0}, builder->err);
    }

    result->scalar = value_int(0);
    if (!expr_integer(given->scalar, &builder->bindings, &result->scalar.integer, builder->err)) {
        return false;
    }
    bool is_signed = element_is_signed(given->type);
    __int128 end = (__int128)1 << (8 * element_size(given->type) - is_signed);
    return (result->scalar.integer >= (is_signed ? -end : 0) && result->scalar.integer < end) ||
           error_set(builder->err, ERROR_INVALID, "%" PRId64 " does not fit in %s", result->scalar.integer, type);
}

static bool evaluate_tensor(builder *builder, const step_argument *given, plan_argument *result) {
    plan_tensor *tensor = arena_new(&builder->plan->arena, plan_tensor, 1, builder->err);
    if (!tensor || !evaluate_list(builder, &given->extents, "an extent", 1, tensor->extents) ||
        !evaluate_list(builder, &given->strides, "a stride", 0, tensor->strides) ||
        !evaluate_list(builder, &given->box, "the box", 1, tensor->box) ||
        !builder_integer(builder, given->swizzle, "swizzle", 0, 128, &tensor->swizzle_bytes)) {
        return false;
    }
    tensor->rank = given->extents.count;
    result->tensor = tensor;
    return (tensor->swizzle_bytes % 32 == 0 && tensor->swizzle_bytes != 96) ||
           error_set(builder->err, ERROR_INVALID, "swizzle must be 0, 32, 64 or 128");
}

static bool evaluate_argument(builder *builder, const step_argument *given, plan_argument *result) {
    result->kind = given->kind;
    result->type = given->type;
    bool truth = false;

    switch (given->kind) {
    case ARGUMENT_SCALAR:
        return evaluate_scalar(builder, given, result);
    case ARGUMENT_BOOL:
        if (!builder_truth(builder, given->scalar, "bool", &truth)) {
            return false;
        }
        result->scalar = value_bool(truth);
        return true;
    case ARGUMENT_TENSOR_MAP:
        return builder_pointer(builder, &given->pointer, &result->pointer) && evaluate_tensor(builder, given, result);
    default:
        return builder_pointer(builder, &given->pointer, &result->pointer);
    }
}

static bool find_or_add_kernel(plan *plan, const source *source, const char *name, size_t *position, error *err) {
    for (*position = 0; *position < plan->kernels.count; ++*position) {
        const plan_kernel *known = &plan->kernels.items[*position];
        if (known->source == source && string_equal(known->name, name)) {
            return true;
        }
    }
    if (plan->kernels.count == PLAN_MAX_KERNELS) {
        return error_set(err, ERROR_LIMIT, "the plan has more than %d different kernels", PLAN_MAX_KERNELS);
    }
    plan_kernel added = {source, arena_string(&plan->arena, name, err), plan->options, plan->option_count};
    return added.name && array_push(&plan->kernels, added, err);
}

static bool evaluate_kernel(builder *builder, const step_launch *given, plan_launch *result) {
    text name = {0};
    bool ok = true;
    for (const name_piece *piece = given->name; ok && piece; piece = piece->next) {
        text_append(&name, piece->text);
        ok = (!piece->argument || builder_spell(builder, piece->argument, &name) ||
              error_prefix(builder->err, "a template argument")) &&
             (name.length <= PLAN_MAX_KERNEL_NAME ||
              error_set(builder->err, ERROR_LIMIT, "the kernel's name has more than %d bytes", PLAN_MAX_KERNEL_NAME));
    }
    ok = ok && text_check(&name, builder->err) &&
         find_or_add_kernel(builder->plan, given->source, text_string(&name), &result->kernel, builder->err);
    text_free(&name);
    return ok;
}

static size_t bytes_after(const plan *plan, plan_pointer pointer) {
    return plan->buffers[pointer.buffer].bytes - pointer.offset_bytes;
}

static bool evaluate_constants(builder *builder, const step_launch *given, plan_launch *result) {
    plan_constant *constants = arena_new(&builder->plan->arena, plan_constant, given->constant_count, builder->err);
    result->constants = constants;
    result->constant_count = given->constant_count;

    bool ok = constants != NULL;
    for (size_t i = 0; ok && i < given->constant_count; i++) {
        constants[i].variable = given->constants[i].variable;
        ok = builder_pointer(builder, &given->constants[i].from, &constants[i].from);
        constants[i].bytes = bytes_after(builder->plan, constants[i].from);
    }
    return ok;
}

static bool evaluate_launch(builder *builder, const step_launch *given, plan_launch *result, bool *empty) {
    *result = (plan_launch){.grid = {1, 1, 1}, .block = {1, 1, 1}, .cluster = {1, 1, 1}};
    if (!evaluate_list(builder, &given->grid, "the grid", 0, result->grid)) {
        return false;
    }
    *empty = result->grid[0] == 0 || result->grid[1] == 0 || result->grid[2] == 0;
    if (*empty) {
        return true;
    }

    plan_argument *arguments = arena_new(&builder->plan->arena, plan_argument, given->argument_count, builder->err);
    result->arguments = arguments;
    result->argument_count = given->argument_count;
    bool ok = arguments && evaluate_kernel(builder, given, result) &&
              evaluate_list(builder, &given->block, "the block", 1, result->block) &&
              evaluate_list(builder, &given->cluster, "the cluster", 1, result->cluster) &&
              builder_integer(builder, given->shared, "shared", 0, INT64_MAX, &result->shared_bytes) &&
              builder_truth(builder, given->cooperative, "cooperative", &result->cooperative) &&
              builder_truth(builder, given->persistent, "persistent", &result->persistent) &&
              builder_truth(builder, given->early, "early", &result->early) &&
              builder_truth(builder, given->urgent, "urgent", &result->urgent) &&
              evaluate_constants(builder, given, result);
    for (size_t i = 0; ok && i < given->argument_count; i++) {
        ok = evaluate_argument(builder, &given->arguments[i], &arguments[i]) ||
             error_prefix(builder->err, "argument %zu", i + 1);
    }
    return ok;
}

static bool evaluate_transfer(builder *builder, const step *given, plan_step *result) {
    int64_t byte = 0;
    if (!builder_pointer(builder, &given->to, &result->to) ||
        (given->kind == STEP_COPY && !builder_pointer(builder, &given->from, &result->from)) ||
        !builder_integer(builder, given->byte, "the value", 0, UINT8_MAX, &byte)) {
        return false;
    }
    result->byte = (uint8_t)byte;

    plan_pointer counted = given->kind == STEP_COPY ? result->from : result->to;
    size_t size = element_size(builder->plan->buffers[counted.buffer].type);
    int64_t count = (int64_t)(bytes_after(builder->plan, counted) / size);
    if (!builder_integer(builder, given->count, "the count", 0, count, &count)) {
        return false;
    }
    result->bytes = (size_t)count * size;
    return result->bytes <= bytes_after(builder->plan, result->to) ||
           error_set(builder->err, ERROR_INVALID, "a copy of %zu bytes overruns %s", result->bytes,
                     builder->plan->family->buffers[result->to.buffer].name);
}

bool builder_operation(builder *builder, const step *given, plan_step *result, bool *empty) {
    result->kind = given->kind;
    if (given->kind == STEP_LAUNCH) {
        return evaluate_launch(builder, &given->launch, &result->launch, empty);
    }
    if (given->kind == STEP_COLLECTIVE) {
        return builder_collective(builder, given, result, empty);
    }
    bool ok = evaluate_transfer(builder, given, result);
    *empty = result->bytes == 0;
    return ok;
}
