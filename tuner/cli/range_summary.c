#include "tuner/cli/range_summary.h"

#include <string.h>

#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/model/shape_range.h"
#include "tuner/cli/remarks.h"

static void append_failure(const family *family, const trial *failed, text *out) {
    text_append(out, "\nThe first to fail was ");
    config_format(family, &failed->config, out);
    text_append(out, " at ");
    shape_format(family, &failed->shape, out);
    text_printf(out, "\n  %s: %.*s\n", outcome_names[failed->outcome], (int)strcspn(failed->detail, "\n"),
                failed->detail);
}

void range_summary_append(const family *family, const gpu_model *gpu, const range_report *report, text *out) {
    shape_range_format(family, &report->range, out);
    text_append(out, ": ");
    range_report_describe(family, report, "\n  ", out);
    text_append(out, "\n");

    if (report->shapes_pending > 0) {
        text_printf(out, "  %zu more shapes await a winner; the same command goes on from here\n",
                    report->shapes_pending);
    }
    if (report->shapes_without_winner > 0) {
        text_printf(out, "  at %zu shapes nothing passed that is right everywhere\n", report->shapes_without_winner);
    }
    if (report->shapes_unfit > 0) {
        text_printf(out, "  %zu shapes were passed over, the first %s\n", report->shapes_unfit,
                    report->first_unfit.message);
    }

    if (report->totals.first_failure.outcome != OUTCOME_OK) {
        append_failure(family, &report->totals.first_failure, out);
    }
    for (size_t i = 0; i < report->with_remarks.count; i++) {
        const tuning_report *own = &report->with_remarks.items[i];
        remarks_append(&(problem){family, own->shape, *gpu}, own, out);
    }
}

json_t *range_summary_to_json(const family *family, const gpu_model *gpu, const range_report *report) {
    json_t *remarks = json_array();
    for (size_t i = 0; i < report->with_remarks.count; i++) {
        const tuning_report *own = &report->with_remarks.items[i];
        json_t *more = remarks_to_json(&(problem){family, own->shape, *gpu}, own);
        json_array_extend(remarks, more);
        json_decref(more);
    }
    return json_pack("{so sI sI sb sI sI so so sI sf}", "range", shape_range_to_json(family, &report->range), "shapes",
                     (json_int_t)report->shapes, "configs", (json_int_t)report->configs, "complete",
                     report->shapes_pending == 0, "shapes_without_winner", (json_int_t)report->shapes_without_winner,
                     "shapes_passed_over", (json_int_t)report->shapes_unfit, "held_out",
                     held_out_to_json(family, &report->held_out), "remarks", remarks, "new_trials",
                     (json_int_t)report->totals.new_trials, "seconds", report->totals.elapsed_s);
}
