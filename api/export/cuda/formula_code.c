#include "api/export/cuda/formula_code.h"

#include <stdio.h>
#include <string.h>

#include "api/export/header/spelling.h"
#include "base/chars.h"
#include "kernels/expr/tree.h"

/* $0 to $2 stand for operands, $* for all of them, $l for the only one or a list of all, and $s for the slot. */
static const char *const patterns[] = {
    [EXPR_SLOT] = "$s",
    [EXPR_LIST] = "list({$*})",
    [EXPR_COMPREHENSION] = "comprehend($s, [&] { return $0; }, $1, [&] { return $2; })",
    [EXPR_CONDITIONAL] = "(truth($1) ? $0 : $2)",
    [EXPR_AND] = "unless(false, $0, [&] { return $1; })",
    [EXPR_OR] = "unless(true, $0, [&] { return $1; })",
    [EXPR_NOT] = "number(!truth($0))",
    [EXPR_NEGATE] = "unary(tuner_negate, $0)",
    [EXPR_INVERT] = "unary(tuner_invert, $0)",
    [EXPR_ABS] = "unary(tuner_abs, $0)",
    [EXPR_INT] = "unary(tuner_to_int, $0)",
    [EXPR_FLOAT] = "unary(tuner_to_float, $0)",
    [EXPR_ADD] = "add($*)",
    [EXPR_SUBTRACT] = "binary(tuner_subtract, $*)",
    [EXPR_MULTIPLY] = "multiply($*)",
    [EXPR_DIVIDE] = "binary(tuner_divide, $*)",
    [EXPR_FLOOR_DIVIDE] = "binary(tuner_floor_divide, $*)",
    [EXPR_MODULO] = "binary(tuner_modulo, $*)",
    [EXPR_POWER] = "binary(tuner_power, $*)",
    [EXPR_SHIFT_LEFT] = "binary(tuner_shift_left, $*)",
    [EXPR_SHIFT_RIGHT] = "binary(tuner_shift_right, $*)",
    [EXPR_BIT_AND] = "binary(tuner_bit_and, $*)",
    [EXPR_BIT_OR] = "binary(tuner_bit_or, $*)",
    [EXPR_BIT_XOR] = "binary(tuner_bit_xor, $*)",
    [EXPR_CDIV] = "binary(tuner_cdiv, $*)",
    [EXPR_ROUND_UP] = "binary(tuner_round_up, $*)",
    [EXPR_EQUAL] = "number(same($*))",
    [EXPR_NOT_EQUAL] = "number(!same($*))",
    [EXPR_LESS] = "binary(tuner_less, $*)",
    [EXPR_LESS_EQUAL] = "binary(tuner_less_equal, $*)",
    [EXPR_GREATER] = "binary(tuner_greater, $*)",
    [EXPR_GREATER_EQUAL] = "binary(tuner_greater_equal, $*)",
    [EXPR_IN] = "contains($*)",
    [EXPR_INDEX] = "item_at($*)",
    [EXPR_MIN] = "fold(tuner_min, $l)",
    [EXPR_MAX] = "fold(tuner_max, $l)",
    [EXPR_SUM] = "total($l)",
    [EXPR_LEN] = "length($0)",
    [EXPR_RANGE] = "range($*)",
    [EXPR_TO_LIST] = "list(items($0))",
};

void formula_append_constant(value constant, text *out) {
    switch (constant.kind) {
    case VALUE_LIST:
        text_append(out, "list({");
        for (uint32_t i = 0; i < constant.count; i++) {
            text_append(out, i > 0 ? ", " : "");
            formula_append_constant(constant.items[i], out);
        }
        text_append(out, "})");
        break;
    case VALUE_STRING:
        text_append(out, "Value(tuner_string(");
        spell_string(constant.string, out);
        text_append(out, "))");
        break;
    case VALUE_FLOAT:
        text_printf(out, "Value(tuner_real(%s))", string_from_double(constant.real).text);
        break;
    default:
        text_append(out, "number(");
        spell_integer(constant.integer, out);
        text_append(out, ")");
    }
}

static void expand(formula_writer *writer, const expr *node, const char *pattern, text *out) {
    for (const char *mark = NULL; (mark = strchr(pattern, '$')); pattern = mark + 2) {
        text_append_bytes(out, pattern, (size_t)(mark - pattern));
        if (mark[1] == 's') {
            text_printf(out, "slots[%zu]", node->slot);
        } else if (mark[1] == 'l') {
            expand(writer, node, node->operand_count == 1 ? "$0" : patterns[EXPR_LIST], out);
        } else if (mark[1] != '*') {
            formula_append(writer, node->operands[mark[1] - '0'], out);
        }
        for (size_t i = 0; mark[1] == '*' && i < node->operand_count; i++) {
            text_append(out, i > 0 ? ", " : "");
            formula_append(writer, node->operands[i], out);
        }
    }
    text_append(out, pattern);
}

static json_int_t recall(const json_t *table, const char *address) {
    return json_integer_value(json_object_get(table, address));
}

static void note(formula_writer *writer, json_t **table, const char *address, json_int_t number) {
    *table = *table ? *table : json_object();
    writer->functions.failed |= json_object_set_new(*table, address, json_integer(number)) != 0;
}

static bool is_constant_list(const expr *node) {
    return node->kind == EXPR_CONSTANT && node->constant.kind == VALUE_LIST && node->constant.count > 0;
}

static void append_in_full(formula_writer *writer, const expr *node, text *out) {
    if (node->kind != EXPR_CONSTANT) {
        expand(writer, node, patterns[node->kind], out);
        return;
    }
    text_append(out, "list({");
    for (uint32_t i = 0; i < node->constant.count; i++) {
        text_append(out, i > 0 ? ", " : "");
        formula_append(writer, &(expr){.kind = EXPR_CONSTANT, .constant = node->constant.items[i]}, out);
    }
    text_append(out, "})");
}

static void define_function(formula_writer *writer, const expr *node, const char *address) {
    text body = {0};
    append_in_full(writer, node, &body);
    size_t number = json_object_size(writer->numbers) + 1;
    note(writer, &writer->numbers, address, (json_int_t)number);

    text_printf(&writer->functions, "static Value formula_%zu([[maybe_unused]] Slots &slots) {\n", number);
    text_printf(&writer->functions,
                is_constant_list(node) ? "    static const Value made = %s;\n    return made;\n}\n\n"
                                       : "    return %s;\n}\n\n",
                text_string(&body));
    writer->functions.failed |= body.failed;
    text_free(&body);
}

void formula_append(formula_writer *writer, const expr *node, text *out) {
    if (node->kind == EXPR_CONSTANT && !is_constant_list(node)) {
        formula_append_constant(node->constant, out);
        return;
    }

    char address[32];
    snprintf(address, sizeof address, "%p", is_constant_list(node) ? (const void *)node->constant.items : node);
    json_int_t uses = recall(writer->uses, address) + writer->counting;
    if (writer->counting) {
        note(writer, &writer->uses, address, uses);
    }

    if (uses <= 1 || node->kind == EXPR_SLOT) {
        append_in_full(writer, node, out);
    } else if (!writer->counting) {
        if (recall(writer->numbers, address) == 0) {
            define_function(writer, node, address);
        }
        text_printf(out, "formula_%lld(slots)", recall(writer->numbers, address));
    }
}

void formula_writer_free(formula_writer *writer) {
    json_decref(writer->uses);
    json_decref(writer->numbers);
    text_free(&writer->functions);
}
