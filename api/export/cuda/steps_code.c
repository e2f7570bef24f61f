#include "api/export/cuda/steps_code.h"

#include "api/export/cuda/formula_code.h"
#include "api/export/header/spelling.h"
#include "kernels/model/step.h"

typedef struct {
    formula_writer formulas;
    text body;
    int depth;
} writer;

static void write_list(writer *writer, const step_list *steps, int lane_depth);

static void begin_line(writer *writer, const char *opening) {
    text_printf(&writer->body, "%*s%s", 4 * writer->depth, "", opening);
}

/* A NULL formula is 0. */
static void write_formula(writer *writer, const char *before, const expr *formula, const char *after) {
    text_append(&writer->body, before);
    if (formula) {
        formula_append(&writer->formulas, formula, &writer->body);
    } else {
        formula_append_constant(value_int(0), &writer->body);
    }
    text_append(&writer->body, after);
}

static void write_formulas(writer *writer, const char *before, const expr *const *formulas, size_t count) {
    text_printf(&writer->body, "%sList{", before);
    for (size_t i = 0; i < count; i++) {
        write_formula(writer, i > 0 ? ", " : "", formulas[i], "");
    }
    text_append(&writer->body, "}");
}

static void open_block(writer *writer, const char *before, const expr *formula, const char *after) {
    begin_line(writer, "");
    write_formula(writer, before, formula, after);
    writer->depth++;
}

static void close_blocks(writer *writer, int depth) {
    while (writer->depth > depth) {
        writer->depth--;
        begin_line(writer, "}\n");
    }
}

static void write_pointer(writer *writer, const char *before, step_pointer pointer) {
    text_printf(&writer->body, "%splan.pointer(%zu", before, pointer.buffer);
    if (pointer.offset) {
        write_formula(writer, ", ", pointer.offset, "");
    }
    text_append(&writer->body, ")");
}

static void write_order(writer *writer, const step *given, int lane_depth) {
    text_printf(&writer->body, "{lane_%d, %zu, {", lane_depth, given->id);
    for (size_t i = 0; i < given->after_count; i++) {
        text_printf(&writer->body, "%s%zu", i > 0 ? ", " : "", given->after[i]);
    }
    text_append(&writer->body, "}}");
}

static void write_argument(writer *writer, const step_argument *given) {
    begin_line(writer, "step->arguments.push_back(argument(");
    if (given->kind == ARGUMENT_BOOL) {
        write_formula(writer, "\"u8\", number(truth(", given->scalar, "))");
    } else if (given->kind == ARGUMENT_SCALAR) {
        text_printf(&writer->body, "\"%s\"", element_name(given->type));
        write_formula(writer, ", ", given->scalar, "");
    } else {
        write_pointer(writer, "", given->pointer);
    }

    if (given->kind == ARGUMENT_TENSOR_MAP) {
        write_formulas(writer, ", ", given->extents.items, given->extents.count);
        write_formulas(writer, ", ", given->strides.items, given->strides.count);
        write_formulas(writer, ", ", given->box.items, given->box.count);
        write_formula(writer, ", ", given->swizzle, "");
    }
    text_append(&writer->body, "));\n");
}

static void write_kernel(writer *writer, const step_launch *launch) {
    begin_line(writer, "step->source = ");
    spell_string(launch->source->path, &writer->body);
    text_append(&writer->body, ";\n");

    begin_line(writer, "step->kernel = ");
    for (const name_piece *piece = launch->name; piece; piece = piece->next) {
        spell_string(piece->text, &writer->body);
        if (piece->argument) {
            write_formula(writer, " + spell(", piece->argument, piece->next ? ") + " : ")");
        }
    }
    text_append(&writer->body, ";\n");
}

static void write_extents(writer *writer, const char *opening, const expr_list *extents) {
    if (extents->count > 0) {
        begin_line(writer, opening);
        write_formulas(writer, " = extents(", extents->items, extents->count);
        text_append(&writer->body, ", 1);\n");
    }
}

static void write_setting(writer *writer, const char *opening, const expr *formula, const char *closing) {
    if (formula) {
        begin_line(writer, opening);
        write_formula(writer, "", formula, closing);
    }
}

static void write_launch(writer *writer, const step *given, int lane_depth) {
    const step_launch *launch = &given->launch;
    begin_line(writer, "if (Step *step = plan.launch(");
    write_order(writer, given, lane_depth);
    write_formulas(writer, ", ", launch->grid.items, launch->grid.count);
    text_append(&writer->body, ")) {\n");
    writer->depth++;

    write_kernel(writer, launch);
    write_extents(writer, "step->block", &launch->block);
    write_extents(writer, "step->cluster", &launch->cluster);
    write_setting(writer, "step->shared_bytes = integer(", launch->shared, ", 0, INT32_MAX);\n");
    write_setting(writer, "step->cooperative = truth(", launch->cooperative, ");\n");
    write_setting(writer, "step->persistent = truth(", launch->persistent, ");\n");
    write_setting(writer, "step->early = truth(", launch->early, ");\n");
    write_setting(writer, "step->urgent = truth(", launch->urgent, ");\n");
    for (size_t i = 0; i < launch->argument_count; i++) {
        write_argument(writer, &launch->arguments[i]);
    }
    for (size_t i = 0; i < launch->constant_count; i++) {
        begin_line(writer, "step->constants.push_back({");
        spell_string(launch->constants[i].variable, &writer->body);
        write_pointer(writer, ", ", launch->constants[i].from);
        text_append(&writer->body, "});\n");
    }
}

static void write_transfer(writer *writer, const step *given, int lane_depth) {
    bool is_copy = given->kind == STEP_COPY;
    begin_line(writer, is_copy ? "plan.transfer(Step::COPY, " : "plan.transfer(Step::MEMSET, ");
    write_order(writer, given, lane_depth);
    write_pointer(writer, ", ", is_copy ? given->from : given->to);
    write_pointer(writer, ", ", given->to);
    write_formulas(writer, ", ", &given->count, given->count != NULL);
    write_formula(writer, ", ", given->byte, ");\n");
}

/* An exported file runs on one rank, where a collective is a copy. */
static void write_collective(writer *writer, const step *given, int lane_depth) {
    begin_line(writer, "plan.collective(");
    write_order(writer, given, lane_depth);
    write_pointer(writer, ", ", given->from);
    write_pointer(writer, ", ", given->to);
    if (given->collective.counts) {
        write_formula(writer, ", items(", given->collective.counts, ")");
    } else {
        write_formulas(writer, ", ", &given->count, given->count != NULL);
    }
    text_printf(&writer->body, ", %s);\n", given->collective.kind == COLLECTIVE_REDUCE_SCATTER ? "true" : "false");
}

/* The lane in force is the variable lane_N of the block that set it, where N is that block's depth. */
static void write_step(writer *writer, const step *given, int lane_depth) {
    int outer_depth = writer->depth;
    if (given->kind == STEP_LOOP) {
        open_block(writer, "for (const Value &turn : items(", given->turns, ")) {\n");
        begin_line(writer, "");
        text_printf(&writer->body, "slots[%zu] = turn;\n", given->variable_slot);
    }
    if (given->condition) {
        open_block(writer, "if (truth(", given->condition, ")) {\n");
    }
    if (given->lane) {
        begin_line(writer, "{\n");
        lane_depth = ++writer->depth;
        begin_line(writer, "");
        text_printf(&writer->body, "const Value lane_%d = ", lane_depth);
        write_formula(writer, "", given->lane, ";\n");
    }

    switch (given->kind) {
    case STEP_LAUNCH:
        write_launch(writer, given, lane_depth);
        break;
    case STEP_MEMSET:
    case STEP_COPY:
        write_transfer(writer, given, lane_depth);
        break;
    case STEP_COLLECTIVE:
        write_collective(writer, given, lane_depth);
        break;
    case STEP_GROUP:
    case STEP_LOOP:
        write_list(writer, &given->steps, lane_depth);
        break;
    }
    close_blocks(writer, outer_depth);
}

static void write_list(writer *writer, const step_list *steps, int lane_depth) {
    for (size_t i = 0; i < steps->count; i++) {
        write_step(writer, &steps->items[i], lane_depth);
    }
}

static void write_buffer(writer *writer, const buffer *given) {
    bool is_scratch = given->role == ROLE_SCRATCH;
    const char *role = buffer_is_operand(given) ? "operand"
                       : !is_scratch            ? "unused"
                       : given->zeroed          ? "zeroed_scratch"
                                                : "scratch";
    begin_line(writer, "plan.buffer(");
    spell_string(given->name, &writer->body);
    text_printf(&writer->body, ", Role::%s", role);
    write_formula(writer, ", ", given->type, "");
    write_formulas(writer, ", ", given->extents, given->extent_count);
    text_printf(&writer->body, ", %d);\n", given->alignment);
}

static void write_body(writer *writer, const family *family) {
    for (size_t i = 0; i < family->buffer_count; i++) {
        write_buffer(writer, &family->buffers[i]);
    }
    for (size_t i = 0; i < family->macro_count; i++) {
        write_setting(writer, "plan.macros.push_back(", family->macros[i].value, ");\n");
    }
    text_append(&writer->body, "\n    const Value lane_1 = number(0);\n");
    write_list(writer, &family->steps, 1);
}

void steps_code_append(const family *family, text *out) {
    writer writer = {.formulas.counting = true, .depth = 1};
    write_body(&writer, family);
    writer.formulas.counting = false;
    text_truncate(&writer.body, 0);
    write_body(&writer, family);

    text_printf(out, "%sstatic void build(Plan &plan) {\n    [[maybe_unused]] Slots &slots = plan.slots;\n%s}\n",
                text_string(&writer.formulas.functions), text_string(&writer.body));
    out->failed |= writer.body.failed || writer.formulas.functions.failed;
    formula_writer_free(&writer.formulas);
    text_free(&writer.body);
}
