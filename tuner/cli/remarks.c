#include "tuner/cli/remarks.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/chars.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "tuner/measure/mismatch.h"
#include "tuner/verify/reach/alignment.h"

enum {
    FAIR_SEARCH_TRIALS = 50
};

static const char *const kind_names[REMARK_KIND_COUNT] = {"caught",          "own_shape_only", "range_ends",
                                                          "unchecked_shape", "skipped_check",  "tightened",
                                                          "near_miss",       "odd_default",    "too_short"};

static size_t count_trials(const tuning_report *report) {
    size_t count = 0;
    for (size_t i = 0; i < OUTCOME_COUNT; i++) {
        count += report->outcomes[i];
    }
    return count;
}

static size_t fair_trials(const tuning_report *report) {
    return report->space_size > 0 ? MIN(report->space_size, FAIR_SEARCH_TRIALS) : FAIR_SEARCH_TRIALS;
}

bool search_was_shallow(const tuning_report *report) {
    return report->ran_out_of_time && count_trials(report) < fair_trials(report);
}

static bool has_config(const remark *remark) {
    return remark->kind != REMARK_UNCHECKED_SHAPE && remark->kind != REMARK_SKIPPED_CHECK &&
           remark->kind != REMARK_TIGHTENED;
}

bool remarks_mention(const tuning_report *report, const trial *failed) {
    bool found = false;
    for (size_t i = 0; i < report->remark_count; i++) {
        const remark *remark = &report->remarks[i];
        found |= remark->kind == REMARK_ODD_DEFAULT ||
                 (has_config(remark) && config_equal(&remark->config, &failed->config));
    }
    return found;
}

static void describe_near_miss(const tuning_report *report, const remark *remark, text *out) {
    near_miss miss;
    mismatch_read_near_miss(remark->detail, &miss);
    text_printf(out,
                " is wrong by no more than rounding in another order could explain.\n  %.*s\n"
                "  If that is accurate enough, \"tolerance\": {\"absolute\": %g, \"relative\": %g} would admit it",
                (int)strcspn(remark->detail, ";"), remark->detail, miss.needed.absolute, miss.needed.relative);
    if (miss.time_us > 0) {
        text_printf(out, ". It takes %.2f us", miss.time_us);
    }
    if (miss.time_us > 0 && report->has_winner) {
        double gain = report->winner.timing.time_us / miss.time_us;
        text_printf(out, gain > 1 ? ", and would gain %.2fx" : ", and would gain nothing", gain);
    }
    text_append(out, ".");
}

static void describe_remark(const family *family, const tuning_report *report, const remark *remark, text *out) {
    if (has_config(remark) && remark->kind != REMARK_ODD_DEFAULT) {
        config_format(family, &remark->config, out);
    }

    switch (remark->kind) {
    case REMARK_CAUGHT:
        text_printf(out, " passed its trial, but not the checks of a winner.\n  %s: %s", outcome_names[remark->outcome],
                    remark->detail);
        break;
    case REMARK_OWN_SHAPE_ONLY:
    case REMARK_RANGE_ENDS:
        text_printf(out, " passes, but will not answer for %s, because it fails at ",
                    remark->kind == REMARK_RANGE_ENDS ? "shapes larger than it passed at" : "other shapes");
        shape_format(family, &remark->shape, out);
        text_printf(out, ".\n  %s: %s", outcome_names[remark->outcome], remark->detail);
        break;
    case REMARK_TOO_SHORT:
        text_append(out, " differs from the reference at ");
        shape_format(family, &remark->shape, out);
        text_printf(out, ", as another epsilon could explain.\n  %s\n  It runs only where \"%s\".", remark->detail,
                    remark->constraint);
        return;
    case REMARK_UNCHECKED_SHAPE:
        text_append(out, "no variant could be checked at ");
        shape_format(family, &remark->shape, out);
        text_printf(out, ", although the manifest allows that shape.\n  %s", remark->detail);
        break;
    case REMARK_TIGHTENED:
        text_printf(out,
                    "the tolerance would have let almost any result pass.\n  %s.\n"
                    "  If such outputs are only rounding noise, give the tolerance the \"scale\" of real ones.",
                    remark->detail);
        break;
    case REMARK_NEAR_MISS:
        describe_near_miss(report, remark, out);
        break;
    case REMARK_ODD_DEFAULT:
        text_printf(out,
                    "the default configuration is the odd one out, so nothing wins.\n  %s\n"
                    "  Replace \"reference\": \"default\" by the steps of a plain kernel that you trust, or choose "
                    "another \"default\".",
                    remark->detail);
        break;
    default:
        text_printf(out, "%s.", remark->detail);
    }

    if (remark->constraint[0]) {
        text_printf(out, "\n  Mend the kernel, or add a constraint such as \"%s\".", remark->constraint);
    }
}

static void describe_alignment(const problem *tuned, const tuning_report *report, text *out) {
    uint16_t promised[FAMILY_MAX_BUFFERS];
    error ignored;
    bool is_known = report->has_winner && alignments_promised(tuned, promised, &ignored);
    for (size_t i = 0; is_known && i < tuned->family->buffer_count; i++) {
        if (report->evidence.alignments[i] > promised[i]) {
            text_printf(out, "%s%s to %d bytes", out->length > 0 ? ", " : "the winner needs an alignment of ",
                        tuned->family->buffers[i].name, report->evidence.alignments[i]);
        }
    }
    if (out->length > 0) {
        text_append(out,
                    ".\n  That is more than the manifest's \"alignment\" promises, so other buffers will not get it.");
    }
}

static void describe_shallow_search(const problem *tuned, const tuning_report *report, text *out) {
    (void)tuned;
    size_t tried = count_trials(report);
    if (!search_was_shallow(report)) {
        return;
    }
    text_printf(out, "the budget ended after only %zu", tried);
    text_printf(out, report->space_size > 0 ? " of %" PRIu64 : " of the", report->space_size);
    text_append(out, " configurations, so a faster one may well be left.\n  ");

    double searching_s = report->elapsed_s - report->checking_s - report->profiling_s;
    if (report->kernels_compiled > 0 && report->measuring_s < searching_s / 2) {
        text_printf(out,
                    "Most of it went on compiling, %.1f s a kernel; more --jobs, or lighter includes, would help. ",
                    report->compiling_s / (double)report->kernels_compiled);
    }
    double needed_s = (double)(fair_trials(report) - tried) * searching_s / (double)MAX(report->new_trials, 1);
    text_printf(out, "Run it again with --budget %.0fs or --trials %zu: it goes on from here.", ceil(needed_s),
                fair_trials(report));
}

/* Those that follow from the report as a whole. Each appends nothing if it does not apply. */
static const struct {
    const char *kind;
    void (*describe)(const problem *tuned, const tuning_report *report, text *out);
} derived[] = {{"alignment", describe_alignment}, {"shallow_search", describe_shallow_search}};

static void describe(const problem *tuned, const tuning_report *report, size_t position, text *out) {
    if (position < report->remark_count) {
        describe_remark(tuned->family, report, &report->remarks[position], out);
    } else {
        derived[position - report->remark_count].describe(tuned, report, out);
    }
}

void remarks_append(const problem *tuned, const tuning_report *report, text *out) {
    for (size_t i = 0; i < report->remark_count + COUNT_OF(derived); i++) {
        text message = {0};
        describe(tuned, report, i, &message);
        if (message.length > 0) {
            text_append(out, tuned->family->dimension_count > 0 ? "\nAt " : "\nHere");
            shape_format(tuned->family, &tuned->shape, out);
            text_printf(out, ", %s\n", message.data);
        }
        text_free(&message);
    }
}

static json_t *remark_to_json(const family *family, const tuning_report *report, const remark *remark) {
    near_miss miss;
    bool is_near = remark->kind == REMARK_NEAR_MISS && mismatch_read_near_miss(remark->detail, &miss);
    bool has_gain = is_near && miss.time_us > 0 && report->has_winner;
    return json_pack(
        "{ss so so* so* ss* so* so*}", "kind", kind_names[remark->kind], "shape", shape_to_json(family, &remark->shape),
        "config", has_config(remark) ? config_to_json(family, &remark->config) : NULL, "detail",
        json_string(remark->detail), "constraint", remark->constraint[0] ? remark->constraint : NULL, "tolerance",
        is_near ? json_pack("{sf sf}", "absolute", miss.needed.absolute, "relative", miss.needed.relative) : NULL,
        "gain", has_gain ? json_real(report->winner.timing.time_us / miss.time_us) : NULL);
}

json_t *remarks_to_json(const problem *tuned, const tuning_report *report) {
    json_t *list = json_array();
    for (size_t i = 0; i < report->remark_count + COUNT_OF(derived); i++) {
        text message = {0};
        describe(tuned, report, i, &message);
        if (message.length > 0) {
            json_t *item = i < report->remark_count ? remark_to_json(tuned->family, report, &report->remarks[i])
                                                    : json_pack("{ss}", "kind", derived[i - report->remark_count].kind);
            json_object_set_new(item, "message", json_string(message.data));
            json_array_append_new(list, item);
        }
        text_free(&message);
    }
    return list;
}
