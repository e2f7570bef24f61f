#include "api/export/header/launch_check_code.h"

#include <stdlib.h>

#include "api/export/header/translate.h"
#include "db/lookup/launch_check.h"
#include "kernels/expr/tree.h"
#include "kernels/model/problem.h"

enum {
    MAX_LISTED_TURNS = 4096
};

typedef struct writer {
    const family *family;
    const config *config;
    slot_set locals; /* The variables of the loops around the step. */
    arena arena;
    map *left_out;
    translation_block block;
    text line; /* It waits until the definitions that it uses have been written. */
    error *err;
} writer;

/* Each function here is false, with an error, if it has met something that it cannot translate. */

static void end_line(writer *writer, const char *ending) {
    text_printf(writer->block.out, "%*s%s%s\n", writer->block.indent, "", text_string(&writer->line), ending);
    writer->block.out->failed |= writer->line.failed;
    text_truncate(&writer->line, 0);
}

static bool append_value(writer *writer, const expr *formula) {
    const char *code = NULL;
    TRY(formula && translate_value(writer->family, writer->config, formula, writer->locals, &writer->block,
                                   &writer->arena, &code, writer->err));
    text_append(&writer->line, code);
    return true;
}

/* False, with no error, if it depends on the question. */
static bool evaluate_now(writer *writer, const expr *formula, value *result) {
    bindings bindings;
    error ignored;
    const family *family = writer->family;
    problem_bind(&(problem){.family = family}, writer->config ? writer->config : &family->default_config, &bindings);
    slot_set unknown = slot_range(0, writer->config ? SLOT_FIRST_PARAMETER : SLOT_FIRST_SCALAR) | writer->locals;
    return !(expr_uses(formula) & unknown) && expr_evaluate(formula, &bindings, &writer->arena, result, &ignored);
}

/* `function` is tuner_as_count or tuner_as_flag. */
static bool append_field(writer *writer, const char *function, const expr *formula, const char *otherwise) {
    if (!formula) {
        text_append(&writer->line, otherwise);
        return true;
    }
    text_printf(&writer->line, "%s(", function);
    TRY(append_value(writer, formula));
    text_append(&writer->line, ")");
    return true;
}

static bool append_extents(writer *writer, const expr_list *extents) {
    for (size_t i = 0; i < 3; i++) {
        text_append(&writer->line, i == 0 ? "{" : ", ");
        TRY(append_field(writer, "tuner_as_count", i < extents->count ? extents->items[i] : NULL, "1"));
    }
    text_append(&writer->line, "}, ");
    return true;
}

static bool append_launch(writer *writer, const step_launch *launch) {
    text_append(&writer->line, "{ const tuner_launch_geometry launch = {");
    TRY(append_extents(writer, &launch->grid));
    TRY(append_extents(writer, &launch->block));
    TRY(append_extents(writer, &launch->cluster));
    TRY(append_field(writer, "tuner_as_count", launch->options[LAUNCH_SHARED], "0"));
    text_append(&writer->line, ", ");
    TRY(append_field(writer, "tuner_as_flag", launch->options[LAUNCH_COOPERATIVE], "0"));
    text_append(&writer->line, ", ");
    TRY(append_field(writer, "tuner_as_flag", launch->options[LAUNCH_PERSISTENT], "0"));
    text_printf(&writer->line, ", %d};", launch_has_tensor_map(launch));
    end_line(writer, "");
    end_line(writer, "  TUNER_REQUIRE(tuner_launch_fits(&launch, gpu->compute_capability, gpu->sm_count, "
                     "gpu->shared_memory_limit)) }");
    return true;
}

static bool append_steps(writer *writer, const step_list *steps);

static bool append_action(writer *writer, const step *step) {
    return step->kind == STEP_LAUNCH ? append_launch(writer, &step->launch) : append_steps(writer, &step->steps);
}

/* Between braces, beyond which its variables are unknown. */
static bool append_inside(writer *writer, bool (*append)(struct writer *, const step *), const step *step) {
    size_t outer_count = writer->block.named.count;
    writer->block.indent += 4;
    bool ok = append(writer, step);
    writer->block.indent -= 4;
    writer->block.named.count = outer_count;
    return ok;
}

/* A step, or one turn of a loop. */
static bool append_turn(writer *writer, const step *step) {
    value known = value_bool(true);
    if (!step->condition || evaluate_now(writer, step->condition, &known)) {
        return !value_truth(known) || append_action(writer, step);
    }

    text_append(&writer->line, "switch (");
    TRY(append_field(writer, "tuner_as_flag", step->condition, ""));
    end_line(writer, ") { case -1: return 0; case 1: {");
    bool ok = append_inside(writer, append_action, step);
    end_line(writer, "} break; default: break; }");
    return ok;
}

static bool append_range(writer *writer, const expr *range, size_t slot) {
    text_printf(&writer->line, "{ tuner_turns turns_%zu = tuner_range_turns(", slot);
    for (size_t i = 0; i < 3; i++) {
        size_t operand = range->operand_count == 1 ? i - 1 : i;
        text_append(&writer->line, i == 2 && operand >= range->operand_count ? "tuner_int(1)" : "");
        text_append(&writer->line, i == 0 && operand >= range->operand_count ? "tuner_int(0)" : "");
        TRY(operand >= range->operand_count || append_value(writer, range->operands[operand]));
        text_append(&writer->line, i < 2 ? ", " : "");
    }
    end_line(writer, ");");
    text_printf(&writer->line,
                "  TUNER_REQUIRE(turns_%zu.count >= 0) for (int64_t i_%zu = 0; i_%zu < turns_%zu.count; i_%zu++) { "
                "const tuner_value tuner_local_%zu = tuner_turn(turns_%zu, i_%zu);",
                slot, slot, slot, slot, slot, slot, slot, slot);
    return true;
}

static bool append_list(writer *writer, const expr *list, size_t slot) {
    value known = {0};
    bool is_known = evaluate_now(writer, list, &known) && known.kind == VALUE_LIST;
    size_t count = is_known ? known.count : list->operand_count;
    TRY(((is_known || list->kind == EXPR_LIST) && count > 0 && count <= MAX_LISTED_TURNS) ||
        error_set(writer->err, ERROR_LIMIT, "the turns of a loop cannot be listed"));

    text_printf(&writer->line, "{ const tuner_value turns_%zu[] = {", slot);
    for (size_t i = 0; i < count; i++) {
        text_append(&writer->line, i > 0 ? ", " : "");
        TRY(append_value(writer,
                         is_known ? expr_constant(known.items[i], &writer->arena, writer->err) : list->operands[i]));
    }
    end_line(writer, "};");
    text_printf(
        &writer->line,
        "  for (size_t i_%zu = 0; i_%zu < %zu; i_%zu++) { const tuner_value tuner_local_%zu = turns_%zu[i_%zu];", slot,
        slot, count, slot, slot, slot, slot);
    return true;
}

static bool append_loop(writer *writer, const step *loop) {
    size_t slot = loop->variable_slot;
    const expr *turns = loop->turns->kind == EXPR_TO_LIST ? loop->turns->operands[0] : loop->turns;
    TRY(turns->kind == EXPR_RANGE ? append_range(writer, turns, slot) : append_list(writer, turns, slot));
    text_printf(&writer->line, " (void)tuner_local_%zu;", slot);
    end_line(writer, "");

    writer->locals |= slot_range(slot, 1);
    bool ok = append_inside(writer, append_turn, loop);
    writer->locals &= ~slot_range(slot, 1);
    end_line(writer, "} }");
    return ok;
}

static bool append_steps(writer *writer, const step_list *steps) {
    for (size_t i = 0; i < steps->count; i++) {
        const step *step = &steps->items[i];
        size_t start = writer->block.out->length;
        size_t named_count = writer->block.named.count;
        if (!(step->kind == STEP_LOOP ? append_loop(writer, step) : append_turn(writer, step))) {
            TRY(writer->err->code == ERROR_LIMIT);
            TRY(map_put(writer->left_out, &step, sizeof(void *), NULL, writer->err));
            text_truncate(writer->block.out, start);
            text_truncate(&writer->line, 0);
            writer->block.named.count = named_count;
        }
    }
    return true;
}

bool launch_check_code_append(const family *family, const config *config, text *out, map *left_out, error *err) {
    writer writer = {
        .family = family, .config = config, .left_out = left_out, .block = {.out = out, .indent = 8}, .err = err};
    bool ok = append_steps(&writer, &family->steps);
    free(writer.block.named.items);
    text_free(&writer.line);
    arena_free(&writer.arena);
    return ok && text_check(out, err);
}
