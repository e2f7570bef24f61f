/* Evaluates launches, calls, memsets and copies. */
#include <inttypes.h>
#include <string.h>

#include "base/chars.h"
#include "kernels/plan/builder.h"

bool builder_integer(builder *builder, const expr *formula, const char *what, int64_t min, int64_t max,
                     int64_t *result) {
    if (!formula) {
        return true;
    }
    if (!expr_integer(formula, builder->names, result, builder->err)) {
        return error_prefix(builder->err, "%s", what);
    }
    return (*result >= min && *result <= max) ||
           error_set(builder->err, ERROR_INVALID, "%s is %" PRId64 ", but must be at %s %" PRId64, what, *result,
                     *result < min ? "least" : "most", *result < min ? min : max);
}

bool builder_truth(builder *builder, const expr *formula, const char *what, bool *result) {
    return !formula || expr_truth(formula, builder->names, result, builder->err) ||
           error_prefix(builder->err, "%s", what);
}

bool builder_spell(builder *builder, const expr *formula, text *out) {
    arena lists = {0};
    value result;
    bool ok = expr_evaluate(formula, builder->names, &lists, &result, builder->err) &&
              (result.kind != VALUE_LIST || error_set(builder->err, ERROR_INVALID, "a list cannot be compiled in"));
    if (ok) {
        value_format(result, out);
    }
    arena_free(&lists);
    return ok;
}

static bool evaluate_integers(builder *builder, const expr_list *list, const char *what, int64_t min,
                              int64_t *results) {
    for (size_t i = 0; i < list->count; i++) {
        TRY(builder_integer(builder, list->items[i], what, min, INT64_MAX, &results[i]));
    }
    return true;
}

bool builder_pointer(builder *builder, const step_pointer *given, plan_pointer *result) {
    const plan_buffer *buffer = &builder->plan->buffers[given->buffer];
    int64_t offset = 0;
    if (!builder_integer(builder, given->offset, "the offset", 0, (int64_t)buffer->count, &offset)) {
        return error_prefix(builder->err, "%s", buffer->name);
    }
    *result = (plan_pointer){given->buffer, (size_t)offset * element_size(buffer->type)};
    return true;
}

bool builder_value(builder *builder, plan_argument *argument) {
    if (argument->kind == ARGUMENT_BOOL) {
        bool truth = false;
        TRY(builder_truth(builder, argument->formula, "bool", &truth));
        argument->scalar = value_bool(truth);
        argument->bits = truth;
        return true;
    }

    if (element_is_float(argument->type)) {
        argument->scalar = value_float(0);
        TRY(expr_real(argument->formula, builder->names, &argument->scalar.real, builder->err));
    } else {
        argument->scalar = value_int(0);
        TRY(expr_integer(argument->formula, builder->names, &argument->scalar.integer, builder->err));
    }
    return element_encode(argument->type, argument->scalar, &argument->bits, builder->err);
}

static bool evaluate_tensor(builder *builder, const step_argument *given, plan_argument *result) {
    plan_tensor *tensor = arena_new(&builder->plan->memory, plan_tensor, 1, builder->err);
    TRY(result->tensor = tensor);
    tensor->rank = given->members[TENSOR_EXTENTS].values.count;

    TRY(builder_pointer(builder, &given->pointer, &result->pointer));
    TRY(evaluate_integers(builder, &given->members[TENSOR_EXTENTS].values, "an extent", 1, tensor->extents));
    TRY(evaluate_integers(builder, &given->members[TENSOR_STRIDES].values, "a stride", 0, tensor->strides));
    TRY(evaluate_integers(builder, &given->members[TENSOR_BOX].values, "the box", 1, tensor->box));
    TRY(builder_integer(builder, given->scalar, "swizzle", 0, 128, &tensor->swizzle_bytes));
    return (tensor->swizzle_bytes % 32 == 0 && tensor->swizzle_bytes != 96) ||
           error_set(builder->err, ERROR_INVALID, "swizzle must be 0, 32, 64 or 128");
}

static bool evaluate_argument(builder *builder, const step_argument *given, plan_argument *result);

static size_t aligned_up(size_t bytes, size_t alignment) {
    return (bytes + alignment - 1) / alignment * alignment;
}

/* Lays them out as C lays out a struct's members, but none at less than `least_alignment`. They end at whole->bytes. */
static bool evaluate_members(builder *builder, const step_argument *given, size_t count, const char *what,
                             size_t least_alignment, plan_argument *whole) {
    plan_argument *members = arena_new(&builder->plan->memory, plan_argument, count, builder->err);
    TRY(whole->members = members);
    whole->member_count = count;

    for (plan_argument *member = members; member < members + count; member++) {
        if (!evaluate_argument(builder, given++, member)) {
            return error_prefix(builder->err, "%s %td", what, member - members + 1);
        }
        member->offset =
            aligned_up(whole->bytes, member->alignment > least_alignment ? member->alignment : least_alignment);
        whole->bytes = member->offset + member->bytes;
        whole->alignment = member->alignment > whole->alignment ? member->alignment : whole->alignment;
    }
    return whole->bytes <= PLAN_MAX_ARGUMENT_BYTES ||
           error_set(builder->err, ERROR_LIMIT, "the arguments have more than %d bytes", PLAN_MAX_ARGUMENT_BYTES);
}

/* In C++, one with no members has a byte. */
static bool evaluate_struct(builder *builder, const step_argument *given, plan_argument *result) {
    int64_t alignment = 1;
    TRY(builder_integer(builder, given->scalar, "the alignment", 1, PLAN_TENSOR_MAP_BYTES, &alignment));
    TRY(!(alignment & (alignment - 1)) ||
        error_set(builder->err, ERROR_INVALID, "the alignment must be a power of two"));
    result->alignment = (size_t)alignment;

    TRY(evaluate_members(builder, given->members, given->member_count, "member", 1, result));
    result->bytes = aligned_up(result->bytes > 0 ? result->bytes : 1, result->alignment);
    return true;
}

static bool evaluate_argument(builder *builder, const step_argument *given, plan_argument *result) {
    result->kind = given->kind;
    result->type = given->type;
    switch (given->kind) {
    case ARGUMENT_STRUCT:
        return evaluate_struct(builder, given, result);
    case ARGUMENT_SCALAR:
    case ARGUMENT_BOOL:
        result->bytes = result->alignment = given->kind == ARGUMENT_BOOL ? sizeof(bool) : element_size(given->type);
        result->formula = given->scalar;
        return builder_value(builder, result);
    case ARGUMENT_TENSOR_MAP:
        result->bytes = result->alignment = PLAN_TENSOR_MAP_BYTES;
        return evaluate_tensor(builder, given, result);
    default:
        result->bytes = result->alignment = sizeof(void *);
        return builder_pointer(builder, &given->pointer, &result->pointer);
    }
}

/* A launcher reads each in place, as a type that may want more alignment than the manifest knows of. */
static bool evaluate_arguments(builder *builder, const step_launch *given, plan_launch *result) {
    plan_argument all = {.kind = ARGUMENT_STRUCT};
    TRY(evaluate_members(builder, given->arguments, given->argument_count, "argument", 16, &all));
    result->arguments = all.members;
    result->argument_count = all.member_count;
    return true;
}

static bool is_same_kernel(const plan_kernel *a, const plan_kernel *b) {
    bool same = a->source == b->source && a->is_launcher == b->is_launcher && a->option_count == b->option_count &&
                string_equal(a->name, b->name);
    for (size_t i = 0; same && a->options != b->options && i < a->option_count; i++) {
        same = string_equal(a->options[i], b->options[i]);
    }
    return same;
}

static bool find_or_add_kernel(plan *plan, plan_kernel wanted, size_t *position, error *err) {
    for (*position = 0; *position < plan->kernels.count; ++*position) {
        if (is_same_kernel(&plan->kernels.items[*position], &wanted)) {
            return true;
        }
    }
    if (plan->kernels.count == PLAN_MAX_KERNELS) {
        return error_set(err, ERROR_LIMIT, "the plan has more than %d different kernels", PLAN_MAX_KERNELS);
    }
    wanted.name = arena_string(&plan->memory, wanted.name, err);
    return wanted.name && array_push(&plan->kernels, wanted, err);
}

static bool add_step_macros(builder *builder, const step_launch *given, plan_kernel *kernel) {
    const char **options =
        arena_new(&builder->plan->memory, const char *, kernel->option_count + given->macro_count, builder->err);
    TRY(options);
    memcpy(options, kernel->options, kernel->option_count * sizeof *options);
    kernel->options = options;

    for (size_t i = 0; i < given->macro_count; i++) {
        const char *option = builder_macro(builder, &given->macros[i]);
        TRY(option);
        size_t position = kernel->option_count - kernel->macro_count;
        while (position < kernel->option_count && strncmp(options[position], option, strcspn(option, "=") + 1) != 0) {
            position++;
        }
        options[position] = option;
        kernel->macro_count += position == kernel->option_count;
        kernel->option_count += position == kernel->option_count;
    }
    return true;
}

static bool spell_kernel_name(builder *builder, const name_piece *pieces, text *name) {
    for (const name_piece *piece = pieces; piece; piece = piece->next) {
        text_append(name, piece->text);
        if (piece->argument && !builder_spell(builder, piece->argument, name)) {
            return error_prefix(builder->err, "a template argument");
        }
        if (name->length > PLAN_MAX_KERNEL_NAME) {
            return error_set(builder->err, ERROR_LIMIT, "the kernel's name has more than %d bytes",
                             PLAN_MAX_KERNEL_NAME);
        }
    }
    return text_check(name, builder->err);
}

static bool evaluate_kernel(builder *builder, const step_launch *given, bool is_launcher, plan_launch *result) {
    plan *plan = builder->plan;
    plan_kernel wanted = {given->source, NULL, plan->options, plan->option_count, plan->macro_count, is_launcher};
    TRY(given->macro_count == 0 || add_step_macros(builder, given, &wanted));

    text name = {0};
    bool ok = spell_kernel_name(builder, given->name, &name);
    wanted.name = text_string(&name);
    ok = ok && find_or_add_kernel(plan, wanted, &result->kernel, builder->err);
    text_free(&name);
    return ok;
}

static bool evaluate_options(builder *builder, const step_launch *given, plan_launch *result) {
    for (size_t i = 0; i < LAUNCH_OPTION_COUNT; i++) {
        if (launch_options[i].is_flag) {
            bool truth = false;
            TRY(builder_truth(builder, given->options[i], launch_options[i].key, &truth));
            result->options[i] = truth;
        } else {
            TRY(builder_integer(builder, given->options[i], launch_options[i].key, 0, INT64_MAX, &result->options[i]));
        }
    }
    return true;
}

static size_t bytes_after(const plan *plan, plan_pointer pointer) {
    return plan->buffers[pointer.buffer].bytes - pointer.offset_bytes;
}

static bool evaluate_constants(builder *builder, const step_launch *given, plan_launch *result) {
    plan_constant *constants = arena_new(&builder->plan->memory, plan_constant, given->constant_count, builder->err);
    TRY(result->constants = constants);
    result->constant_count = given->constant_count;

    for (size_t i = 0; i < given->constant_count; i++) {
        constants[i].variable = given->constants[i].variable;
        TRY(builder_pointer(builder, &given->constants[i].from, &constants[i].from));
        constants[i].bytes = bytes_after(builder->plan, constants[i].from);
    }
    return true;
}

static bool evaluate_launch(builder *builder, const step_launch *given, plan_launch *result, bool *empty) {
    *result = (plan_launch){.grid = {1, 1, 1}, .block = {1, 1, 1}, .cluster = {1, 1, 1}};
    TRY(evaluate_integers(builder, &given->grid, "the grid", 0, result->grid));
    *empty = result->grid[0] == 0 || result->grid[1] == 0 || result->grid[2] == 0;
    if (*empty) {
        return true;
    }

    TRY(evaluate_kernel(builder, given, false, result));
    TRY(evaluate_integers(builder, &given->block, "the block", 1, result->block));
    TRY(evaluate_integers(builder, &given->cluster, "the cluster", 1, result->cluster));
    TRY(evaluate_options(builder, given, result));
    TRY(evaluate_constants(builder, given, result));
    return evaluate_arguments(builder, given, result);
}

static bool evaluate_transfer(builder *builder, const step *given, plan_step *result) {
    int64_t byte = 0;
    TRY(builder_pointer(builder, &given->to, &result->to));
    TRY(given->kind != STEP_COPY || builder_pointer(builder, &given->from, &result->from));
    TRY(builder_integer(builder, given->byte, "the value", 0, UINT8_MAX, &byte));
    result->byte = (uint8_t)byte;

    plan_pointer counted = given->kind == STEP_COPY ? result->from : result->to;
    size_t size = element_size(builder->plan->buffers[counted.buffer].type);
    int64_t count = (int64_t)(bytes_after(builder->plan, counted) / size);
    TRY(builder_integer(builder, given->count, "the count", 0, count, &count));
    result->bytes = (size_t)count * size;
    return result->bytes <= bytes_after(builder->plan, result->to) ||
           error_set(builder->err, ERROR_INVALID, "a copy of %zu bytes overruns %s", result->bytes,
                     builder->plan->buffers[result->to.buffer].name);
}

bool builder_operation(builder *builder, const step *given, plan_step *result, bool *empty) {
    if (given->kind == STEP_LAUNCH) {
        return evaluate_launch(builder, &given->launch, &result->launch, empty);
    }
    if (given->kind == STEP_CALL) {
        return evaluate_kernel(builder, &given->launch, true, &result->launch) &&
               evaluate_arguments(builder, &given->launch, &result->launch);
    }
    if (given->kind == STEP_COLLECTIVE) {
        return builder_collective(builder, given, result, empty);
    }
    bool ok = evaluate_transfer(builder, given, result);
    *empty = result->bytes == 0;
    return ok;
}
