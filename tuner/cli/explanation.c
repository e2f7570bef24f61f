#include "tuner/cli/explanation.h"

#include <stdio.h>

#include "base/chars.h"
#include "base/table.h"
#include "kernels/expr/value.h"
#include "kernels/expr/value_json.h"
#include "kernels/model/assignments.h"
#include "tuner/cli/members.h"
#include "tuner/cli/range_drawing.h"

enum {
    STEPS_SHOWN = 24
};

static void append_winner(const json_t *facts, text *out) {
    text_printf(out, "%s at ", string_at(facts, "family"));
    assignments_format(json_object_get(facts, "shape"), out);
    text_printf(out, " on %s\n\nwinner    ", string_at(facts, "gpu"));
    assignments_format(json_object_get(facts, "config"), out);
    if (number_at(facts, "time_us") > 0) {
        text_printf(out, "\ntime      %.2f us, spread %.2f\n", number_at(facts, "time_us"),
                    number_at(facts, "spread_us"));
    } else {
        text_append(out, "\ntime      none was recorded\n");
    }

    const json_t *roofline = json_object_get(facts, "roofline");
    if (!json_is_object(roofline)) {
        text_append(out, "profile   none is stored; `tuner tune` adds one\n");
        return;
    }
    text_printf(out, "roofline  %.0f GB/s and %.1f FP32 TFLOP/s", number_at(roofline, "gb_per_s"),
                number_at(roofline, "tflop_per_s"));
    if (json_object_get(roofline, "bound")) {
        text_printf(out, ": %s alone takes %.2f us, %.0f%% of the time", string_at(roofline, "bound"),
                    number_at(roofline, "floor_us"), 100 * number_at(roofline, "fraction"));
    }
    text_printf(out, "\n%s%s%s", string_at(facts, "lacks")[0] ? "lacking   " : "", string_at(facts, "lacks"),
                string_at(facts, "lacks")[0] ? "\n" : "");
}

static void append_kernels(const json_t *kernels, text *out) {
    static const struct {
        const char *key;
        double scale;
        int decimals;
    } columns[] = {
        {"launches", 1, 0},    {"time_us", 1, 2},        {"registers", 1, 0},
        {"spill_bytes", 1, 0}, {"dram_bytes", 1e-6, 1},  {"occupancy_percent", 1, 0},
        {"sm_percent", 1, 0},  {"tensor_percent", 1, 0}, {"l2_hit_percent", 1, 0},
    };

    table rows =
        table_begin(">launches|>time us|>registers|>spilt B|>DRAM MB|>occupancy %|>SM %|>tensor %|>L2 hit %|<kernel");
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        const json_t *kernel = json_array_get(kernels, i);
        for (size_t j = 0; j < COUNT_OF(columns); j++) {
            text *cell = table_cell(&rows);
            if (json_is_number(json_object_get(kernel, columns[j].key))) {
                text_printf(cell, "%.*f", columns[j].decimals, columns[j].scale * number_at(kernel, columns[j].key));
            } else {
                text_append(cell, "-");
            }
        }
        text_append(table_cell(&rows), string_at(kernel, "name"));
    }
    text_append(out, "\n");
    table_finish(&rows, out);
}

static void append_steps(const json_t *steps, text *out) {
    size_t count = json_array_size(steps);
    table rows = table_begin(">step|>time us|<run alone");
    for (size_t i = 0; i < count && i < STEPS_SHOWN; i++) {
        text_printf(table_cell(&rows), "%zu", i + 1);
        text_printf(table_cell(&rows), "%.2f", number_at(json_array_get(steps, i), "time_us"));
        text_append(table_cell(&rows), string_at(json_array_get(steps, i), "step"));
    }
    text_append(out, "\n");
    table_finish(&rows, out);
    if (count > STEPS_SHOWN) {
        text_printf(out, "... and %zu more steps, which --json lists\n", count - STEPS_SHOWN);
    }
}

static void append_values(const json_t *values, text *cell) {
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *record = json_array_get(values, i);
        value tried = value_string("");
        value_from_json(json_object_get(record, "value"), &tried);
        text_append(cell, i > 0 ? "  " : "");
        value_format(tried, cell);
        if (json_is_number(json_object_get(record, "best_us"))) {
            text_printf(cell, ": %.2f", number_at(record, "best_us"));
        } else {
            text_append(cell, ": fails");
        }
    }
}

static void append_parameters(const json_t *facts, text *out) {
    const json_t *parameters = json_object_get(facts, "parameters");
    if (json_array_size(parameters) == 0) {
        text_append(out, "\nToo few trials are stored to tell which parameters matter.\n");
        return;
    }

    table rows = table_begin("<parameter|>explains|<best us with each value");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *parameter = json_array_get(parameters, i);
        text_append(table_cell(&rows), string_at(parameter, "name"));
        text_printf(table_cell(&rows), "%.0f%%", 100 * number_at(parameter, "share"));
        append_values(json_object_get(parameter, "values"), table_cell(&rows));
    }
    text_printf(out, "\nOf the variation in time among %.0f trials:\n", number_at(facts, "trials"));
    table_finish(&rows, out);
}

bool explanation_print(const json_t *facts, error *err) {
    text out = {0};
    append_winner(facts, &out);
    if (json_array_size(json_object_get(facts, "kernels")) > 0) {
        append_kernels(json_object_get(facts, "kernels"), &out);
    }
    if (json_array_size(json_object_get(facts, "steps")) > 0) {
        append_steps(json_object_get(facts, "steps"), &out);
    }
    append_parameters(facts, &out);
    const json_t *ranges = json_object_get(facts, "ranges");
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        range_drawing_append(json_array_get(ranges, i), &out);
    }

    fputs(text_string(&out), stdout);
    bool ok = text_check(&out, err);
    text_free(&out);
    return ok;
}
