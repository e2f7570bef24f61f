#include "tests/properties/expressions.h"

#include "base/text.h"

/* In a form, # is a number, ? a number in which a loop's `i` is in sight, @ a list and $ a string. */
/* clang-format off */
static const char *const number_forms[] = {
    "# + #", "# - #", "# * #", "# / #", "# // #", "# % #", "# ** #", "# ** 2", "-#", "+#", "~#",
    "# << #", "# >> #", "# & #", "# | #", "# ^ #",
    "# < #", "# <= #", "# > #", "# >= #", "# == #", "# != #", "# < # <= #", "# >= # != #", "$ == $", "$ < $", "$ != #",
    "# and #", "# or #", "not #", "# if # else #",
    "abs(#)", "int(#)", "float(#)", "min(#, #)", "max(#, #, #)", "cdiv(#, #)", "round_up(#, #)",
    "# in @", "# not in @", "$ in ('row', $)", "# in range(#, #, #)", "@[#]", "@[-1]",
    "len(@)", "sum(@)", "min(@)", "max(@)", "sum(? for i in @)",
};

static const char *const fixed_list_forms[] = {
    "[]", "[#]", "[#, #, #]", "(#, #)", "(#,)", "[#, #] + [#]", "range(1, 8, 3)", "list(@)", "[? for i in @]",
    "@ if # else @",
};

static const char *const varying_list_forms[] = {
    "range((#) % 5)", "range((#) % 7, (#) % 9, (#) % 5 - 2)", "[? for i in @ if ?]",
    "@ + @", "@ * ((#) % 3)", "@ * (# < #)",
};

static const char *const small_literals[] = {
    "0", "1", "1", "2", "2", "3", "4", "7", "True", "False", "0.5", "2.5", "3.", ".1", "0.0",
};

static const char *const large_literals[] = {
    "62", "63", "64", "0xFf", "1_000", "1e3", "2147483648", "9007199254740993", "9007199254740992.0",
    "9223372036854775807", "(-9223372036854775807 - 1)", "9.223372036854775808E18", "1e308", "5e-324",
};
/* clang-format on */

typedef struct {
    rng *rng;
    const vocabulary *vocabulary;
    text out;
} writer;

static void append_form(writer *writer, const char *form, int depth, bool in_loop);

static void append_operand(writer *writer, const char *form, int depth, bool in_loop) {
    bool enclosed = !writer->vocabulary->bare || draw_one_in(writer->rng, 3);
    text_append(&writer->out, enclosed ? "(" : "");
    append_form(writer, form, depth, in_loop);
    text_append(&writer->out, enclosed ? ")" : "");
}

static void append_number(writer *writer, int depth, bool in_loop) {
    rng *rng = writer->rng;
    const vocabulary *vocabulary = writer->vocabulary;
    if (depth > 0) {
        append_operand(writer, draw_from(rng, number_forms), depth, in_loop);
    } else if (in_loop && draw_one_in(rng, 2)) {
        text_append(&writer->out, "i");
    } else if (draw_one_in(rng, 2)) {
        text_append(&writer->out, vocabulary->numbers[rng_below(rng, vocabulary->number_count)]);
    } else {
        text_append(&writer->out,
                    draw_one_in(rng, 5) ? draw_from(rng, large_literals) : draw_from(rng, small_literals));
    }
}

static void append_list(writer *writer, int depth, bool in_loop) {
    rng *rng = writer->rng;
    bool varies = !writer->vocabulary->fixed_lists && draw_one_in(rng, 3);
    const char *form = varies ? draw_from(rng, varying_list_forms) : draw_from(rng, fixed_list_forms);
    append_operand(writer, depth < 0 ? "[#, #]" : form, depth, in_loop);
}

static void append_form(writer *writer, const char *form, int depth, bool in_loop) {
    const char *word = writer->vocabulary->word ? writer->vocabulary->word : "'row'";
    const char *const strings[] = {word, word, "'row'", "'column'", "''"};
    for (const char *at = form; *at; at++) {
        if (*at == '#' || *at == '?') {
            append_number(writer, depth > 0 ? draw_between(writer->rng, 0, depth - 1) : 0, in_loop || *at == '?');
        } else if (*at == '@') {
            append_list(writer, depth - 1, in_loop);
        } else if (*at == '$') {
            text_append(&writer->out, draw_from(writer->rng, strings));
        } else {
            text_append_bytes(&writer->out, at, 1);
        }
    }
}

const char *draw_expression(rng *rng, const vocabulary *vocabulary, int depth) {
    writer writer = {rng, vocabulary, {0}};
    append_number(&writer, depth, false);
    return test_keep(&writer.out);
}
