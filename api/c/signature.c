#include "api/c/signature.h"

#include "base/json_text.h"
#include "kernels/expr/tree.h"
#include "kernels/model/problem.h"

enum {
    MAX_NODES = 1 << 16 /* A definition is written out wherever it is named, so a short manifest can make many. */
};

#define OPERATOR_NAME(kind, name) [kind] = #name,
/* clang-format off */
static const char *const operator_names[] = {
    [EXPR_LIST] = "list", [EXPR_COMPREHENSION] = "for", [EXPR_CONDITIONAL] = "if",
    [EXPR_AND] = "and", [EXPR_OR] = "or", [EXPR_NOT] = "not",
    [EXPR_EQUAL] = "equal", [EXPR_NOT_EQUAL] = "not_equal", [EXPR_LESS] = "less", [EXPR_LESS_EQUAL] = "less_equal",
    [EXPR_GREATER] = "greater", [EXPR_GREATER_EQUAL] = "greater_equal", [EXPR_IN] = "in", [EXPR_INDEX] = "index",
    [EXPR_MIN] = "min", [EXPR_MAX] = "max", [EXPR_SUM] = "sum", [EXPR_LEN] = "len",
    [EXPR_RANGE] = "range", [EXPR_TO_LIST] = "to_list",
    EXPR_UNARY_OPERATORS(OPERATOR_NAME) EXPR_BINARY_OPERATORS(OPERATOR_NAME)
};
/* clang-format on */

typedef struct {
    const family *family;
    bindings fixed; /* For all names but the dimensions. */
    size_t node_count;
} writer;

static json_t *constant_to_json(value constant) {
    if (constant.kind != VALUE_LIST) {
        return value_to_json(constant);
    }
    json_t *list = json_pack("[s]", operator_names[EXPR_LIST]);
    for (uint32_t i = 0; i < constant.count; i++) {
        json_array_append_new(list, constant_to_json(constant.items[i]));
    }
    return list;
}

/* A loop's variable goes by the number of its slot. */
static json_t *slot_to_json(const writer *writer, size_t slot) {
    if (slot >= EXPR_FIRST_LOCAL) {
        return json_pack("[sI]", "name", (json_int_t)slot);
    }
    if (slot >= SLOT_FIRST_DIMENSION && slot < SLOT_FIRST_PARAMETER) {
        return json_pack("[ss]", "name", writer->family->dimensions[slot - SLOT_FIRST_DIMENSION].name);
    }
    return constant_to_json(writer->fixed.slots[slot]);
}

static json_t *expr_to_json(writer *writer, const expr *node) {
    if (!node || ++writer->node_count > MAX_NODES) {
        return json_null();
    }
    if (node->kind == EXPR_CONSTANT || node->kind == EXPR_SLOT) {
        return node->kind == EXPR_CONSTANT ? constant_to_json(node->constant) : slot_to_json(writer, node->slot);
    }

    json_t *written = json_pack("[s]", operator_names[node->kind]);
    for (size_t i = 0; i < node->operand_count; i++) {
        json_array_append_new(written, expr_to_json(writer, node->operands[i]));
    }
    if (node->kind == EXPR_COMPREHENSION) {
        json_array_append_new(written, json_integer((json_int_t)node->slot));
    }
    return written;
}

static json_t *default_to_json(writer *writer, const dimension *dimension) {
    if (!dimension->has_default) {
        return json_null();
    }
    if (dimension->choices) {
        return json_string(dimension->choices[dimension->default_value]);
    }
    return dimension->default_formula ? expr_to_json(writer, dimension->default_formula)
                                      : json_integer(dimension->default_value);
}

static json_t *dimensions_to_json(writer *writer) {
    json_t *dimensions = json_array();
    for (size_t i = 0; i < writer->family->dimension_count; i++) {
        const dimension *dimension = &writer->family->dimensions[i];
        json_t *choices = json_array();
        for (size_t j = 0; j < dimension->choice_count; j++) {
            json_array_append_new(choices, json_string(dimension->choices[j]));
        }
        json_array_append_new(dimensions,
                              json_pack("{ss so sI sI so}", "name", dimension->name, "choices", choices, "min",
                                        (json_int_t)dimension->min, "max", (json_int_t)dimension->max, "default",
                                        default_to_json(writer, dimension)));
    }
    return dimensions;
}

static json_t *operand_to_json(writer *writer, const buffer *operand) {
    json_t *extents = json_array();
    for (size_t i = 0; i < operand->extent_count; i++) {
        json_array_append_new(extents, expr_to_json(writer, operand->extents[i]));
    }
    return json_pack("{ss ss so so sb}", "name", operand->name, "role", buffer_role_names[operand->role], "type",
                     expr_to_json(writer, operand->type), "extents", extents, "is_flat", operand->is_flat);
}

static json_t *operands_to_json(writer *writer) {
    json_t *operands = json_array();
    for (size_t i = 0; i < writer->family->buffer_count; i++) {
        if (buffer_is_operand(&writer->family->buffers[i])) {
            json_array_append_new(operands, operand_to_json(writer, &writer->family->buffers[i]));
        }
    }
    return operands;
}

static json_t *scalars_to_json(const family *family) {
    json_t *scalars = json_object();
    for (size_t i = 0; i < family->scalar_count; i++) {
        json_object_set_new(scalars, family->scalar_names[i], value_to_json(family->scalars[i]));
    }
    return scalars;
}

static bool operands_depend_on_gpu(const family *family) {
    slot_set uses = 0;
    for (size_t i = 0; i < family->buffer_count; i++) {
        const buffer *given = &family->buffers[i];
        for (size_t j = 0; buffer_is_operand(given) && j < given->extent_count; j++) {
            uses |= expr_uses(given->extents[j]) | expr_uses(given->type);
        }
    }
    return (uses & slot_range(SLOT_COMPUTE_CAPABILITY, SLOT_SHARED_MEMORY_LIMIT + 1)) != 0;
}

static gpu_model gpu_of(const request *request) {
    const tuner_gpu *given = &request->query.gpu;
    gpu_model gpu = gpu_typical(given->compute_capability);
    gpu.sm_count = given->sm_count ? given->sm_count : gpu.sm_count;
    gpu.shared_memory_limit = given->shared_memory_limit ? given->shared_memory_limit : gpu.shared_memory_limit;
    return gpu;
}

bool signature_append_json(request *request, text *out, error *err) {
    const family *family = request->family->family;
    bool depends_on_gpu = operands_depend_on_gpu(family);
    TRY(!depends_on_gpu || request_detect_gpu(request, err));

    writer writer = {.family = family};
    problem_bind(&(problem){.family = family, .gpu = gpu_of(request)}, &family->default_config, &writer.fixed);
    const char *world = family->ranks.exist ? family->dimensions[family->ranks.world_dimension].name : NULL;
    text_take_json(out, json_pack("{ss sb sb ss? so so so}", "name", family->name, "is_built_in", !family->origin,
                                  "depends_on_gpu", depends_on_gpu, "world", world, "dimensions",
                                  dimensions_to_json(&writer), "scalars", scalars_to_json(family), "buffers",
                                  operands_to_json(&writer)));
    return writer.node_count <= MAX_NODES ||
           error_set(err, ERROR_INVALID, "%s: with their definitions written out, its extents have over %d terms",
                     family->name, MAX_NODES);
}
