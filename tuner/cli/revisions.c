#include "db/store/revisions.h"

#include "base/chars.h"
#include "base/table.h"
#include "kernels/manifest/catalog.h"
#include "tuner/cli/members.h"
#include "tuner/cli/remote.h"
#include "tuner/cli/stored.h"

enum {
    SHORT_ID = 8,
    DATE_LENGTH = sizeof "2026-01-31T23:59" - 1
};

static json_t *ask_database(const arguments *arguments, const char *name, const char *chosen, error *err) {
    store *store = chosen ? stored_open_to_write(arguments, err) : stored_open(arguments, err);
    json_t *list =
        store && (!chosen || revisions_choose(store, name, chosen, err)) ? revisions_list(store, name, err) : NULL;
    store_close(store);
    return list;
}

static bool print_table(const json_t *list, const digest *at_hand, error *err) {
    table table = table_begin("<revision|<first tuned|<last run|>runs|<replaces|<");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *revision = json_array_get(list, i);
        text_printf(table_cell(&table), "%.*s", SHORT_ID, string_at(revision, "id"));
        text_printf(table_cell(&table), "%.*s", DATE_LENGTH, string_at(revision, "first_tuned_at"));
        text_printf(table_cell(&table), "%.*s", DATE_LENGTH, string_at(revision, "last_run_at"));
        text_printf(table_cell(&table), "%.0f", number_at(revision, "runs"));

        text *cell = table_cell(&table);
        const json_t *replaces = json_object_get(revision, "replaces");
        for (size_t j = 0; j < json_array_size(replaces); j++) {
            const char *id = json_string_value(json_array_get(replaces, j));
            text_printf(cell, "%s%.*s", j > 0 ? "," : "", SHORT_ID, id ? id : "");
        }

        bool is_current = json_is_true(json_object_get(revision, "current"));
        bool is_at_hand = string_equal(string_at(revision, "id"), at_hand->hex);
        text_printf(table_cell(&table), "%s%s%s", is_current ? "current" : "", is_current && is_at_hand ? ", " : "",
                    is_at_hand ? "these sources" : "");
    }

    text out = {0};
    table_finish(&table, &out);
    bool ok = text_write(&out, stdout, "standard output", err);
    text_free(&out);
    return ok;
}

static bool list_revisions(const arguments *arguments, const char *name, const digest *at_hand, error *err) {
    token token;
    remote remote;
    TRY(remote_replaces_database(arguments, err) && remote_from_arguments(arguments, &token, &remote, err));

    const char *chosen = argument_value(arguments, "use");
    json_t *list =
        remote.url ? client_revisions(&remote, name, chosen, err) : ask_database(arguments, name, chosen, err);
    TRY(list);
    if (argument_given(arguments, "json")) {
        return command_print_json(json_pack("{so}", "revisions", list), err);
    }
    bool ok = print_table(list, at_hand, err);
    json_decref(list);
    return ok;
}

static bool run(const arguments *arguments, error *err) {
    const char *typed = argument_value(arguments, NULL);
    family *sources = catalog_open(typed, err);
    TRY(sources || string_is_identifier(typed));
    bool ok =
        list_revisions(arguments, sources ? sources->name : typed, sources ? &sources->revision_id : &(digest){0}, err);
    family_free(sources);
    return ok;
}

const command revisions_command = {
    .name = "revisions",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "List the versions of a family's code that have results, or choose the one that is served",
    .options =
        (const option[]){
            {.name = "use", .value = "ID", .help = "make this revision the current one; the start of its id will do"},
            OPTION_DB,
            OPTIONS_REMOTE("ask this server, not a database"),
            OPTION_JSON,
            {0},
        },
    .run = run,
};
