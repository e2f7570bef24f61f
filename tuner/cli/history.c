#include <stdio.h>

#include "base/table.h"
#include "db/store/listings.h"
#include "kernels/model/assignments.h"
#include "kernels/model/shape.h"
#include "tuner/cli/stored.h"

enum {
    DEFAULT_LIMIT = 50
};

static void add_row(const json_t *decision, table *table) {
    const json_t *time_us = json_object_get(decision, "time_us");
    text_printf(table_cell(table), "%.19s", json_string_value(json_object_get(decision, "at")));
    text_append(table_cell(table), json_string_value(json_object_get(decision, "gpu")));
    assignments_format(json_object_get(decision, "shape"), table_cell(table));
    text_append(table_cell(table), json_is_true(json_object_get(decision, "adopted"))
                                       ? json_string_value(json_object_get(decision, "kind"))
                                       : "lost");
    text_printf(table_cell(table), json_is_number(time_us) ? "%.2f" : "-", json_number_value(time_us));
    assignments_format(json_object_get(decision, "config"), table_cell(table));
}

static bool print_table(const json_t *decisions, error *err) {
    table rows = table_begin("<when (UTC)|<GPU|<shape|<event|>time us|<configuration");
    for (size_t i = 0; i < json_array_size(decisions); i++) {
        add_row(json_array_get(decisions, i), &rows);
    }

    text out = {0};
    table_finish(&rows, &out);
    fputs(json_array_size(decisions) > 0 ? text_string(&out) : "No winner has been recorded there.\n", stdout);
    bool ok = text_check(&out, err);
    text_free(&out);
    return ok;
}

static json_t *list(const arguments *arguments, store *store, const family *family, error *err) {
    const char *typed_shape = argument_value(arguments, "shape");
    shape shape;
    gpu_model gpu;
    listing_filter filter = {.family = family,
                             .shape = typed_shape ? &shape : NULL,
                             .gpu = argument_given(arguments, "gpu") ? &gpu : NULL,
                             .l2 = argument_given(arguments, "warm") ? L2_WARM : L2_COLD,
                             .limit = DEFAULT_LIMIT};

    bool ok = argument_integer(arguments, "limit", 1, INT32_MAX, &filter.limit, err) &&
              (!typed_shape || shape_parse(family, typed_shape, &shape, err)) &&
              (!filter.gpu || stored_gpu(arguments, store, &gpu, err));
    return ok ? listings_history(store, &filter, err) : NULL;
}

static bool run(const arguments *arguments, error *err) {
    store *store = stored_open(arguments, err);
    family *family = store ? stored_family(store, argument_value(arguments, NULL), err) : NULL;
    json_t *decisions = family ? list(arguments, store, family, err) : NULL;
    family_free(family);
    store_close(store);

    bool ok = decisions &&
              (argument_given(arguments, "json") ? command_print_json(json_pack("{sO}", "history", decisions), err)
                                                 : print_table(decisions, err));
    json_decref(decisions);
    return ok;
}

const command history_command = {
    .name = "history",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "List a family's past winners and their times, newest first",
    .options =
        (const option[]){
            {.name = "shape", .value = "S", .help = "only this one"},
            {.name = "gpu", .value = "NAME", .help = "only this model"},
            OPTION_SM_COUNT,
            {.name = "warm", .help = "of the winners for a warm L2"},
            {.name = "limit", .value = "N", .help = "how many lines (default: 50)"},
            OPTION_DB,
            OPTION_JSON,
            {0},
        },
    .run = run,
};
