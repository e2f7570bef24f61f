#include "db/store/trials.h"

#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "kernels/model/assignments.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/plan/fingerprint.h"
#include "tuner/cli/members.h"
#include "tuner/cli/winner_options.h"
#include "tuner/tuning/trial_cache.h"

typedef struct {
    problem problem;
    trial_cache latest;
} listing;

static bool keep_if_current(const trial *trial, void *context, error *err) {
    listing *listing = context;
    digest current;
    bool is_current = variant_fingerprint(&listing->problem, &trial->config, &current, &(error){0}) &&
                      digest_equal(&current, &trial->variant);
    return !is_current || trial_cache_put(&listing->latest, trial, err);
}

static int compare_times(const void *a, const void *b) {
    double left = cached_trial_time_us(*(cached_trial *const *)a);
    double right = cached_trial_time_us(*(cached_trial *const *)b);
    return (left > right) - (left < right);
}

static json_t *listing_to_json(listing *listing) {
    const family *family = listing->problem.family;
    cached_trial **entries = listing->latest.entries.items;
    json_t *trials = json_array();
    if (entries) {
        qsort((void *)entries, listing->latest.entries.count, sizeof(cached_trial *), compare_times);
    }
    for (size_t i = 0; entries && i < listing->latest.entries.count; i++) {
        const cached_trial *entry = entries[i];
        json_array_append_new(
            trials, json_pack("{so ss so sf si si so?}", "config", config_to_json(family, &entry->config), "outcome",
                              outcome_names[entry->outcome], "time_us", positive_or_null(entry->timing.time_us),
                              "spread_us", entry->timing.spread_us, "registers", entry->registers, "spill_bytes",
                              entry->spill_bytes, "detail", json_string(entry->detail)));
    }
    return json_pack("{ss ss so so}", "family", family->name, "gpu", listing->problem.gpu.name, "shape",
                     shape_to_json(family, &listing->problem.shape), "trials", trials);
}

static json_t *load(const winner_options *options, const void *context, error *err) {
    (void)context;
    store *store = stored_open(options->arguments, err);
    family *family = store ? stored_family(store, argument_value(options->arguments, NULL), err) : NULL;
    listing listing = {.problem.family = family};

    bool ok = family && selector_parse_shape(family, &options->selector, &listing.problem.shape, err) &&
              selector_find_gpu(store, &options->selector, &listing.problem.gpu, err);
    ok = ok && trials_visit(store, &listing.problem, options->selector.l2, NULL, keep_if_current, &listing, err);
    json_t *answer = ok ? listing_to_json(&listing) : NULL;

    trial_cache_free(&listing.latest);
    family_free(family);
    store_close(store);
    return answer;
}

static bool print_table(const json_t *trials, error *err) {
    table rows = table_begin("<configuration|>time us|>registers|<outcome");
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i);
        const char *detail = string_at(trial, "detail");
        bool has_time = number_at(trial, "time_us") > 0;
        assignments_format(json_object_get(trial, "config"), table_cell(&rows));
        text_printf(table_cell(&rows), has_time ? "%.2f" : "-", number_at(trial, "time_us"));
        text_printf(table_cell(&rows), has_time ? "%.0f" : "-", number_at(trial, "registers"));
        text_printf(table_cell(&rows), "%s%s%.*s", string_at(trial, "outcome"), detail[0] ? ": " : "",
                    (int)strcspn(detail, "\n"), detail);
    }

    text out = {0};
    table_finish(&rows, &out);
    fputs(json_array_size(trials) > 0 ? text_string(&out) : "This code has had no trial there.\n", stdout);
    bool ok = text_check(&out, err);
    text_free(&out);
    return ok;
}

static bool run_trials(const arguments *arguments, error *err) {
    json_t *answer = winner_options_ask(arguments, load, NULL, err);
    bool ok = answer && (argument_given(arguments, "json") ? command_print_json(json_incref(answer), err)
                                                           : print_table(json_object_get(answer, "trials"), err));
    json_decref(answer);
    return ok;
}

const command trials_command = {
    .name = "trials",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "List each configuration's latest trial at one shape, the fastest first",
    .options =
        (const option[]){
            {.name = "shape", .value = "S", .help = "such as batch=640,n=512"},
            OPTIONS_STORED_GPU,
            {.name = "warm", .help = "the trials with a warm L2"},
            OPTION_DB,
            OPTION_JSON,
            {0},
        },
    .run = run_trials,
};
