#include "tuner/cli/summary.h"

#include <stdio.h>
#include <string.h>

#include "base/table.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "tuner/cli/members.h"
#include "tuner/cli/range_summary.h"
#include "tuner/cli/remarks.h"

/* Above this many operations per byte, TFLOP/s says more than GB/s. */
static const double compute_bound_intensity = 8;

static work work_of(const summary *summary, const tuning_report *report) {
    return problem_work(&(problem){summary->family, report->shape, summary->environment.gpu});
}

static void add_winner_cells(const summary *summary, const tuning_report *report, table *table) {
    const timing *timing = &report->winner.timing;
    text_printf(table_cell(table), "%.2f%s", timing->time_us, timing->disturbed ? "!" : "");
    text_printf(table_cell(table), "%.2f", timing->spread_us);

    text *gain = table_cell(table);
    if (report->default_time_us > 0 && !(search_was_shallow(report) && report->outcomes[OUTCOME_OK] == 1)) {
        text_printf(gain, "%.2fx", report->default_time_us / timing->time_us);
    }

    work done = work_of(summary, report);
    text *rate = table_cell(table);
    if (done.flops > compute_bound_intensity * done.bytes) {
        text_printf(rate, "%.2f TFLOP/s", 1e-6 * done.flops / timing->time_us);
    } else if (done.bytes > 0) {
        text_printf(rate, "%.0f GB/s", 1e-3 * done.bytes / timing->time_us);
    }
}

static void add_row(const summary *summary, const tuning_report *report, table *table) {
    shape_format(summary->family, &report->shape, table_cell(table));
    if (report->has_winner) {
        add_winner_cells(summary, report, table);
    } else {
        for (int i = 0; i < 4; i++) {
            text_append(table_cell(table), "-");
        }
    }

    text *trials = table_cell(table);
    for (size_t i = 0; i < OUTCOME_COUNT; i++) {
        if (i == OUTCOME_OK || report->outcomes[i] > 0) {
            text_printf(trials, "%s%zu %s", i > 0 ? ", " : "", report->outcomes[i], outcome_names[i]);
        }
    }

    if (report->disturbed_trials > 0) {
        text_printf(trials, " (%zu!)", report->disturbed_trials);
    }

    text *chosen = table_cell(table);
    if (report->has_winner) {
        config_format(summary->family, &report->winner.config, chosen);
    }
    text_append(chosen, report->undecided       ? "undecided"
                        : !report->has_winner   ? "none"
                        : report->winner_is_new ? ""
                                                : " (kept)");
}

static void append_failure(const summary *summary, const tuning_report *report, text *out) {
    const trial *failed = &report->first_failure;
    if (failed->outcome == OUTCOME_OK || remarks_mention(report, failed)) {
        return;
    }
    text_append(out, "\nAt ");
    shape_format(summary->family, &report->shape, out);
    text_append(out, ", the first to fail was ");
    config_format(summary->family, &failed->config, out);

    /* A compiler's log is long. It is worth its room when there is nothing else to show. */
    int length = (int)(report->has_winner ? strcspn(failed->detail, "\n") : strlen(failed->detail));
    text_printf(out, "\n  %s: %.*s\n", outcome_names[failed->outcome], length, failed->detail);
}

static void append_totals(const summary *summary, text *out) {
    tuning_report total = {0};
    for (size_t i = 0; i < summary->count; i++) {
        tuning_report_add(&total, &summary->reports[i]);
    }
    for (size_t i = 0; i < summary->range_count; i++) {
        tuning_report_add(&total, &summary->ranges[i].totals);
    }

    text_append(
        out,
        total.disturbed_trials > 0
            ? "\n! The GPU was throttled or shared, or a worker was killed. A later run takes those trials again.\n"
            : "");
    text_printf(out,
                "\n%zu new trials in %.1f s: %.1f s verifying and timing, %.1f s checking winners, %.1f s profiling, "
                "%.1f s choosing, and in "
                "the compile pool "
                "%.1f s for %zu kernels (%zu more were cached).\n",
                total.new_trials, total.elapsed_s, total.measuring_s, total.checking_s, total.profiling_s,
                total.choosing_s, total.compiling_s, total.kernels_compiled, total.kernels_cached);
}

static void append_table(const summary *summary, text *out) {
    table rows = table_begin("<shape|>time us|>spread|>vs default|>rate|<trials|<winner");
    for (size_t i = 0; i < summary->count; i++) {
        add_row(summary, &summary->reports[i], &rows);
    }
    text_append(out, "\n");
    table_finish(&rows, out);
}

bool summary_print(const summary *summary, error *err) {
    const environment *environment = &summary->environment;
    text out = {0};
    text_printf(&out, "%s on %s (%s L2, timed with %s", summary->family->name, environment->gpu.name,
                l2_state_names[summary->l2], environment->method == TIMING_CUPTI ? "CUPTI" : "CUDA events");
    if (environment->interconnect != INTERCONNECT_NONE) {
        text_printf(&out, ", interconnect %s", interconnect_names[environment->interconnect]);
    }
    text_append(&out, ")\n");
    if (summary->count > 0) {
        append_table(summary, &out);
    }
    for (size_t i = 0; i < summary->count; i++) {
        append_failure(summary, &summary->reports[i], &out);
        remarks_append(&(problem){summary->family, summary->reports[i].shape, environment->gpu}, &summary->reports[i],
                       &out);
    }
    for (size_t i = 0; i < summary->range_count; i++) {
        text_append(&out, "\n");
        range_summary_append(summary->family, &environment->gpu, &summary->ranges[i], &out);
    }
    if (summary->family->default_is_reference) {
        text_append(&out, "\nWith no reference kernel, outputs were checked against the default configuration's.\n");
    }
    if (environment->interconnect == INTERCONNECT_SHARED_GPU) {
        text_append(&out, "\nThe ranks shared one GPU, so variants were only verified, and nothing was stored.\n");
    }
    append_totals(summary, &out);

    fputs(text_string(&out), stdout);
    bool ok = text_check(&out, err);
    text_free(&out);
    return ok;
}

static json_t *winner_to_json(const summary *summary, const tuning_report *report) {
    const trial *won = &report->winner;
    double time_us = won->timing.time_us;
    work done = work_of(summary, report);
    return json_pack(
        "{so sb sf sf si sb so so so si si}", "config", config_to_json(summary->family, &won->config), "new",
        report->winner_is_new, "time_us", time_us, "spread_us", won->timing.spread_us, "samples", won->timing.samples,
        "disturbed", won->timing.disturbed, "gain_over_default", positive_or_null(report->default_time_us / time_us),
        "gb_per_s", positive_or_null(1e-3 * done.bytes / time_us), "tflop_per_s",
        positive_or_null(1e-6 * done.flops / time_us), "registers", won->registers, "spill_bytes", won->spill_bytes);
}

static json_t *describe_evidence(const family *family, const evidence *evidence) {
    json_t *alignments = json_object();
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (evidence->alignments[i] > 0) {
            json_object_set_new(alignments, family->buffers[i].name, json_integer(evidence->alignments[i]));
        }
    }
    return json_pack("{so so sf so}", "least", shape_to_json(family, &evidence->least), "most",
                     shape_to_json(family, &evidence->most), "most_volume", evidence->most_volume, "alignments",
                     alignments);
}

static json_t *report_to_json(const summary *summary, const tuning_report *report) {
    json_t *outcomes = json_object();
    for (size_t i = 0; i < OUTCOME_COUNT; i++) {
        json_object_set_new(outcomes, outcome_names[i], json_integer((json_int_t)report->outcomes[i]));
    }

    const trial *failed = &report->first_failure;
    json_t *failure = failed->outcome == OUTCOME_OK
                          ? json_null()
                          : json_pack("{so ss so?}", "config", config_to_json(summary->family, &failed->config),
                                      "outcome", outcome_names[failed->outcome], "detail", json_string(failed->detail));

    json_t *seconds = json_pack("{sf sf sf sf sf sf}", "elapsed", report->elapsed_s, "measuring", report->measuring_s,
                                "checking", report->checking_s, "profiling", report->profiling_s, "choosing",
                                report->choosing_s, "compiling", report->compiling_s);
    problem tuned = {summary->family, report->shape, summary->environment.gpu};
    return json_pack(
        "{so so so so* so sI so so sI sI so}", "shape", shape_to_json(summary->family, &report->shape), "winner",
        report->has_winner ? winner_to_json(summary, report) : json_null(), "outcomes", outcomes, "configurations",
        report->space_size - 1 < INT64_MAX ? json_integer((json_int_t)report->space_size) : NULL, "first_failure",
        failure, "new_trials", (json_int_t)report->new_trials, "remarks", remarks_to_json(&tuned, report), "evidence",
        report->has_winner ? describe_evidence(summary->family, &report->evidence) : json_null(), "kernels_compiled",
        (json_int_t)report->kernels_compiled, "kernels_cached", (json_int_t)report->kernels_cached, "seconds", seconds);
}

json_t *summary_to_json(const summary *summary) {
    json_t *results = json_array();
    for (size_t i = 0; i < summary->count; i++) {
        json_array_append_new(results, report_to_json(summary, &summary->reports[i]));
    }
    json_t *ranges = summary->range_count > 0 ? json_array() : NULL;
    for (size_t i = 0; i < summary->range_count; i++) {
        json_array_append_new(ranges,
                              range_summary_to_json(summary->family, &summary->environment.gpu, &summary->ranges[i]));
    }
    interconnect link = summary->environment.interconnect;
    return json_pack("{ss ss* ss ss ss ss* so so*}", "family", summary->family->name, "reference",
                     summary->family->default_is_reference ? "default" : NULL, "gpu", summary->environment.gpu.name,
                     "l2", l2_state_names[summary->l2], "timing", timing_method_names[summary->environment.method],
                     "interconnect", link ? interconnect_names[link] : NULL, "results", results, "ranges", ranges);
}
