#include "tools/benchmark/kernels/report.h"

#include <math.h>

#include "base/table.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

/* How far a time may be from the stored one: the larger of the two. */
static const double agreement_fraction = 0.02;
static const double agreement_us = 0.3;

/* A row's times: the winner's, then the peers', the default's and the best single configuration's. 0 is no time. */
typedef struct {
    double winner_us;
    double others_us[MAX_PEERS + 2];
    size_t other_count;
} row;

static row row_of(const benchmark_case *item, const peer_group *peers, int single) {
    row result = {.winner_us = item->config_us[item->winner]};
    for (size_t i = 0; i < peer_count(peers); i++) {
        result.others_us[result.other_count++] = item->peer_us[i];
    }
    result.others_us[result.other_count++] = item->config_us[item->by_default];
    if (single >= 0) {
        result.others_us[result.other_count++] = item->config_us[single];
    }
    return result;
}

static row geometric_mean(const benchmark_case *items, size_t count, const peer_group *peers, int single) {
    double total_weight = 0;
    for (size_t i = 0; i < count; i++) {
        total_weight += items[i].weight;
    }

    row mean = {.winner_us = 1};
    for (size_t i = 0; i < count; i++) {
        row times = row_of(&items[i], peers, single);
        double share = items[i].weight / total_weight;
        mean.winner_us *= pow(times.winner_us, share);
        mean.other_count = times.other_count;
        for (size_t j = 0; j < times.other_count; j++) {
            mean.others_us[j] = (i == 0 ? 1 : mean.others_us[j]) * pow(times.others_us[j], share);
        }
    }
    return mean;
}

static void add_time(table *table, double time_us) {
    text_printf(table_cell(table), "%.*f", time_us < 100 ? 2 : 1, time_us);
}

static void add_times(table *table, const row *row) {
    add_time(table, row->winner_us);
    for (size_t i = 0; i < row->other_count; i++) {
        if (row->others_us[i] > 0) {
            add_time(table, row->others_us[i]);
            text_printf(table_cell(table), "%.3fx", row->others_us[i] / row->winner_us);
        } else {
            table_cell(table);
            table_cell(table);
        }
    }
}

static void add_case(table *table, const benchmark_cases *cases, const benchmark_case *item, const row *times) {
    shape_format(cases->family, &item->problem.shape, table_cell(table));
    add_times(table, times);
    text_printf(table_cell(table), "%.0f", 1e-3 * problem_work(&item->problem).bytes / times->winner_us);
    add_time(table, item->alone_us);
    add_time(table, item->stored_us);

    bool agrees = fabs(item->alone_us - item->stored_us) <= fmax(agreement_fraction * item->stored_us, agreement_us);
    text_printf(table_cell(table), "%s%s", agrees ? "yes" : "NO", item->disturbed ? " (disturbed)" : "");
    config_format(cases->family, &cases->configs[item->winner], table_cell(table));
}

static void add_mean(table *table, const row *mean) {
    enum {
        CASE_ONLY_COLUMNS = 5
    };
    text_append(table_cell(table), "geometric mean");
    add_times(table, mean);
    for (size_t i = 0; i < CASE_ONLY_COLUMNS; i++) {
        table_cell(table);
    }
}

static bool same_choices(const problem *a, const problem *b) {
    for (size_t i = 0; i < a->family->dimension_count; i++) {
        if (a->family->dimensions[i].choices && a->shape.values[i] != b->shape.values[i]) {
            return false;
        }
    }
    return true;
}

static table begin_table(const peer_group *peers, int single) {
    text headings = {0};
    text_append(&headings, "<shape|>winner us");
    for (size_t i = 0; i < peer_count(peers); i++) {
        text_printf(&headings, "|>%s us|>ratio", peers->peers[i].name);
    }
    text_append(&headings, "|>default us|>ratio");
    text_printf(&headings, "%s|>GB/s|>alone us|>stored us|<agrees|<winner", single >= 0 ? "|>single us|>ratio" : "");

    table result = table_begin(text_string(&headings));
    text_free(&headings);
    return result;
}

/* Each run of several shapes with the same named choices closes with its mean. */
static void append_table(const benchmark_cases *cases, const peer_group *peers, int single, text *out) {
    const benchmark_case *items = cases->list.items;
    table table = begin_table(peers, single);
    for (size_t i = 0, first = 0; i < cases->list.count; i++) {
        row times = row_of(&items[i], peers, single);
        add_case(&table, cases, &items[i], &times);

        if (i + 1 == cases->list.count || !same_choices(&items[i].problem, &items[i + 1].problem)) {
            row mean = geometric_mean(items + first, i + 1 - first, peers, single);
            if (i > first) {
                add_mean(&table, &mean);
            }
            first = i + 1;
        }
    }
    table_finish(&table, out);
}

void report_append(const benchmark_cases *cases, const peer_group *peers, text *out) {
    const family *family = cases->family;
    int single = benchmark_cases_best_single(cases);
    text_printf(out, "\n%s, at %zu of its %zu shapes\n", family->name, cases->list.count, family->shape_count);
    append_table(cases, peers, single, out);

    if (single < 0) {
        text_printf(out, "None of the %zu configurations compared runs at every shape.\n", cases->config_count);
        return;
    }

    size_t eligible = 0;
    for (size_t position = 0; position < cases->config_count; position++) {
        eligible += benchmark_cases_ran_everywhere(cases, position);
    }
    row mean = geometric_mean(cases->list.items, cases->list.count, peers, single);
    text_printf(out, "Tuning per shape gains %.3fx over the best single configuration, ",
                mean.others_us[mean.other_count - 1] / mean.winner_us);
    config_format(family, &cases->configs[single], out);
    text_printf(out, "\nOf the %zu configurations compared, %zu ran at every shape.\n", cases->config_count, eligible);
}
