/* Initialisers follow the order of the fields in kernels/model/step.h and kernels/plan/planner.h. */
#include "api/export/cuda/family_data.h"

#include <stdint.h>
#include <string.h>

#include "api/export/header/spelling.h"
#include "base/chars.h"
#include "kernels/expr/tree.h"
#include "kernels/plan/plan.h"

typedef void item_writer(data_writer *writer, const void *item, text *out);

/* Defines an array of these items, unless that has been done, and appends its name. */
static void append_array(data_writer *writer, const char *type, item_writer *append, const void *items, size_t count,
                         size_t item_size, text *out) {
    if (!items || count == 0) {
        text_append(out, "nullptr");
        return;
    }

    const uintptr_t key[] = {(uintptr_t)items, count, (uintptr_t)append};
    uintptr_t number = (uintptr_t)map_get(&writer->written, key, sizeof key);
    if (number == 0) {
        text body = {0};
        for (size_t i = 0; i < count; i++) {
            text_append(&body, i > 0 ? ", " : "");
            append(writer, (const char *)items + i * item_size, &body);
        }

        error ignored;
        number = map_count(&writer->written) + 1;
        text_printf(writer->definitions, "%s d%zu[] = {%s};\n", type, (size_t)number, text_string(&body));
        writer->definitions->failed |=
            body.failed || !map_put(&writer->written, key, sizeof key, (void *)number, &ignored);
        text_free(&body);
    }
    text_printf(out, "d%zu", (size_t)number);
}

/* Each appends a field and its comma: a pointer to one item, or a pointer to several and then their count. */
#define POINTER_FIELD(type, append, item)                                                                              \
    (append_array(writer, type, append, item, 1, sizeof *(item), out), text_append(out, ", "))
#define ARRAY_FIELDS(type, append, items, count)                                                                       \
    (append_array(writer, type, append, items, count, sizeof(__typeof__(*(items))), out),                              \
     text_printf(out, ", %zu, ", count))

static void append_string(data_writer *writer, const void *item, text *out) {
    (void)writer;
    spell_string(*(const char *const *)item, out);
}

static void open_with_string(const char *string, text *out) {
    text_append(out, "{");
    spell_string(string, out);
    text_append(out, ", ");
}

static void append_value(data_writer *writer, const void *item, text *out) {
    const value *given = item;
    if (given->kind == VALUE_INT && given->integer == 0) {
        text_append(out, "{}");
        return;
    }
    switch (given->kind) {
    case VALUE_LIST:
        text_printf(out, "{.kind = VALUE_LIST, .count = %u, .items = ", given->count);
        append_array(writer, "const value", append_value, given->items, given->count, sizeof(value), out);
        break;
    case VALUE_STRING:
        text_append(out, "{.kind = VALUE_STRING, .string = ");
        spell_string(given->string, out);
        break;
    case VALUE_FLOAT:
        text_printf(out, "{.kind = VALUE_FLOAT, .real = %s", string_from_double(given->real).text);
        break;
    default:
        text_printf(out, "{.kind = %s, .integer = ", given->kind == VALUE_BOOL ? "VALUE_BOOL" : "VALUE_INT");
        spell_integer(given->integer, out);
    }
    text_append(out, "}");
}

static void append_expr(data_writer *writer, const void *item, text *out);

static void append_node(data_writer *writer, const void *item, text *out) {
    const expr *node = item;
    text_printf(out, "{expr_kind(%d), %zu, ", (int)node->kind, node->slot);
    if (node->kind == EXPR_CONSTANT) {
        append_value(writer, &node->constant, out);
    } else {
        text_append(out, "{}, ");
        ARRAY_FIELDS("const expr *", append_expr, node->operands, node->operand_count);
        if (node->definition) {
            text_printf(out, "%zu, %uU", node->definition, node->locals);
        }
    }
    text_append(out, "}");
}

/* The item is a pointer, which may be NULL. */
static void append_expr(data_writer *writer, const void *item, text *out) {
    append_array(writer, "const expr", append_node, *(const expr *const *)item, 1, sizeof(expr), out);
}

static void expr_field(data_writer *writer, const expr *formula, text *out) {
    POINTER_FIELD("const expr", append_node, formula);
}

static void list_field(data_writer *writer, expr_list list, text *out) {
    text_append(out, "{");
    ARRAY_FIELDS("const expr *", append_expr, list.items, list.count);
    text_append(out, "}, ");
}

static void pointer_field(data_writer *writer, step_pointer pointer, text *out) {
    text_printf(out, "{%zu, ", pointer.buffer);
    expr_field(writer, pointer.offset, out);
    text_append(out, "}, ");
}

static void append_argument(data_writer *writer, const void *item, text *out) {
    const step_argument *given = item;
    text_printf(out, "{argument_kind(%d), element_type(%d), ", (int)given->kind, (int)given->type);
    pointer_field(writer, given->pointer, out);
    expr_field(writer, given->scalar, out);
    list_field(writer, given->values, out);
    ARRAY_FIELDS("step_argument", append_argument, given->members, given->member_count);
    text_append(out, "}");
}

static void append_source(data_writer *writer, const void *item, text *out) {
    (void)writer;
    open_with_string(((const source *)item)->path, out);
    text_append(out, "}");
}

static void append_name_piece(data_writer *writer, const void *item, text *out) {
    const name_piece *given = item;
    open_with_string(given->text, out);
    expr_field(writer, given->argument, out);
    POINTER_FIELD("const name_piece", append_name_piece, given->next);
    text_append(out, "}");
}

static void append_constant(data_writer *writer, const void *item, text *out) {
    const step_constant *given = item;
    open_with_string(given->variable, out);
    pointer_field(writer, given->from, out);
    text_append(out, "}");
}

static void append_macro(data_writer *writer, const void *item, text *out) {
    const macro *given = item;
    open_with_string(given->name, out);
    expr_field(writer, given->value, out);
    text_append(out, "}");
}

static void launch_field(data_writer *writer, const step_launch *given, text *out) {
    text_append(out, "{");
    POINTER_FIELD("const source", append_source, given->source);
    POINTER_FIELD("const name_piece", append_name_piece, given->name);
    list_field(writer, given->grid, out);
    list_field(writer, given->block, out);
    list_field(writer, given->cluster, out);
    text_append(out, "{");
    for (size_t i = 0; i < LAUNCH_OPTION_COUNT; i++) {
        expr_field(writer, given->options[i], out);
    }
    text_append(out, "}, ");
    ARRAY_FIELDS("step_argument", append_argument, given->arguments, given->argument_count);
    ARRAY_FIELDS("step_constant", append_constant, given->constants, given->constant_count);
    ARRAY_FIELDS("const macro", append_macro, given->macros, given->macro_count);
    text_append(out, "}, ");
}

static void append_step(data_writer *writer, const void *item, text *out) {
    const step *given = item;
    text_printf(out, "\n    {step_kind(%d), ", (int)given->kind);
    spell_string(basename(given->place), out); /* The folder is this machine's business. */
    text_append(out, ", ");
    expr_field(writer, given->condition, out);
    expr_field(writer, given->lane, out);

    text_printf(out, "%zu, {", given->id);
    for (size_t i = 0; i < given->after_count; i++) {
        text_printf(out, "%zu, ", given->after[i]);
    }
    text_printf(out, "}, %zu, ", given->after_count);

    launch_field(writer, &given->launch, out);
    text_printf(out, "{collective_kind(%d), reduction(%d), ", (int)given->collective.kind,
                (int)given->collective.reduction);
    expr_field(writer, given->collective.counts, out);
    expr_field(writer, given->collective.root, out);
    text_append(out, "}, ");

    pointer_field(writer, given->from, out);
    pointer_field(writer, given->to, out);
    expr_field(writer, given->count, out);
    expr_field(writer, given->byte, out);

    text_append(out, "{");
    ARRAY_FIELDS("const step", append_step, given->steps.items, given->steps.count);
    text_append(out, "}, ");
    expr_field(writer, given->turns, out);
    text_printf(out, "%zu}", given->variable_slot);
}

void data_append_spec(data_writer *writer, const family *family, text *out) {
    plan_spec spec;
    plan_spec_of(family, &family->steps, &spec);

    text_append(out, "{{");
    for (const buffer_spec *given = spec.buffers; given < spec.buffers + spec.buffer_count; given++) {
        text_append(out, "\n    ");
        open_with_string(given->name, out);
        text_printf(out, "buffer_use(%d), ", (int)given->use);
        expr_field(writer, given->type, out);
        list_field(writer, given->extents, out);
        text_printf(out, "%zu},", given->alignment);
    }
    text_printf(out, "}, %zu,\n    ", spec.buffer_count);

    ARRAY_FIELDS("const char *const", append_string, spec.options, spec.option_count);
    ARRAY_FIELDS("const macro", append_macro, spec.macros, spec.macro_count);
    text_append(out, "{");
    ARRAY_FIELDS("const step", append_step, spec.steps.items, spec.steps.count);
    text_printf(out, "}, %d, %d}", spec.rank, spec.world);
}

void data_append_value(data_writer *writer, const value *constant, text *out) {
    append_value(writer, constant, out);
}

void data_writer_free(data_writer *writer) {
    map_free(&writer->written);
}
