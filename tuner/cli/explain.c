#include "api/winners/explain.h"

#include "tuner/cli/explanation.h"
#include "tuner/cli/winner_options.h"

static json_t *explain(const winner_options *options, const void *context, error *err) {
    (void)context;
    if (options->server.url) {
        return client_explain(&options->server, options->family_name, &options->selector, err);
    }
    store *store = stored_open_to_ask(options->arguments, err);
    family *family = store ? stored_family(store, argument_value(options->arguments, NULL), err) : NULL;
    json_t *facts = family ? explain_winner(store, family, &options->selector, err) : NULL;
    family_free(family);
    store_close(store);
    return facts;
}

static bool run(const arguments *arguments, error *err) {
    json_t *facts = winner_options_ask(arguments, explain, NULL, err);
    bool ok = facts && (argument_given(arguments, "json") ? command_print_json(json_incref(facts), err)
                                                          : explanation_print(facts, err));
    json_decref(facts);
    return ok;
}

const command explain_command = {
    .name = "explain",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show where a winner's time goes, and which parameters matter",
    .options =
        (const option[]){
            {.name = "shape",
             .value = "S",
             .help = "such as batch=640,n=512 (default: the first winner, and the ranges)"},
            OPTIONS_WINNER,
            {0},
        },
    .run = run,
};
