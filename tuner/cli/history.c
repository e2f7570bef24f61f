#include <stdio.h>

#include "base/table.h"
#include "db/store/listings.h"
#include "kernels/model/assignments.h"
#include "tuner/cli/members.h"
#include "tuner/cli/winner_options.h"

enum {
    DEFAULT_LIMIT = 50
};

static void add_row(const json_t *decision, table *table) {
    const json_t *time_us = json_object_get(decision, "time_us");
    text_printf(table_cell(table), "%.19s", string_at(decision, "at"));
    text_append(table_cell(table), string_at(decision, "gpu"));

    text *shape = table_cell(table);
    const char *link = string_at(decision, "interconnect");
    assignments_format(json_object_get(decision, "shape"), shape);
    text_printf(shape, "%s%s", link[0] ? " over " : "", link);

    text_printf(table_cell(table), "%s%s",
                json_is_true(json_object_get(decision, "adopted")) ? string_at(decision, "kind") : "lost",
                json_is_true(json_object_get(decision, "other_code")) ? " (other code)" : "");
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

static json_t *list(store *store, const family *family, const winner_selector *selector, int64_t limit, error *err) {
    shape shape;
    gpu_model gpu;
    listing_filter filter = {.family = family,
                             .shape = selector->shape ? &shape : NULL,
                             .gpu = selector->gpu ? &gpu : NULL,
                             .l2 = selector->l2,
                             .link = selector->link};
    TRY_OR(!filter.shape || selector_parse_shape(family, selector, &shape, err), return NULL);
    TRY_OR(!filter.gpu || selector_find_gpu(store, selector, &gpu, err), return NULL);
    return listings_history(store, &filter, 0, limit, err);
}

static json_t *load(const winner_options *options, int64_t limit, error *err) {
    if (options->server.url) {
        return client_history(&options->server, options->family_name, &options->selector, limit, err);
    }
    store *store = stored_open(options->arguments, err);
    family *family = store ? stored_family(store, argument_value(options->arguments, NULL), err) : NULL;
    json_t *decisions = family ? list(store, family, &options->selector, limit, err) : NULL;
    family_free(family);
    store_close(store);
    return decisions;
}

static bool run(const arguments *arguments, error *err) {
    winner_options options;
    int64_t limit = DEFAULT_LIMIT;
    TRY(argument_integer(arguments, "limit", 1, INT32_MAX, &limit, err));
    TRY(winner_options_read(arguments, &options, err));

    json_t *decisions = load(&options, limit, err);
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
            {.name = "interconnect", .value = "LINK", .help = "only this one, of several ranks"},
            {.name = "warm", .help = "of the winners for a warm L2"},
            {.name = "limit", .value = "N", .help = "how many lines (default: 50)"},
            OPTION_DB,
            OPTIONS_REMOTE("use this server, not a database"),
            OPTION_JSON,
            {0},
        },
    .run = run,
};
