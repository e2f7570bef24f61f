/* For those who keep the server running. */
#include <inttypes.h>

#include "api/server/routes/handlers.h"
#include "base/chars.h"
#include "db/store/jobs.h"

bool get_health(call *call, error *err) {
    if (live_is_behind(call->service->live)) {
        return error_set(err, ERROR_UNAVAILABLE,
                         "the database cannot be read, so answers may be out of date; see the log");
    }
    text_append(&call->reply.body, "{\"status\":\"ok\"}\n");
    return true;
}

static void append_winner_counts(const ranking *ranking, l2_state l2, text *out) {
    const winner_status **winner = ranking->winners;
    for (size_t i = 0; i < ranking->rule.model_count; i++) {
        const tuner_model *model = &ranking->rule.models[i];
        size_t counts[2] = {0};
        for (size_t j = 0; j < model->winners.count; j++) {
            counts[(*winner++)->stale]++;
        }

        for (int stale = 0; model->winners.count > 0 && stale < 2; stale++) {
            text_printf(out, "tuner_winners{family=\"%s\",gpu=", ranking->family->name);
            metrics_append_label_value(model->gpu.name, out);
            text_printf(out, ",sm_count=\"%d\",l2=\"%s\",stale=\"%s\"} %zu\n", model->gpu.sm_count, l2_state_names[l2],
                        stale ? "true" : "false", counts[stale]);
        }
    }
}

static void append_winners(live *live, text *out) {
    metrics_append_heading("winners", "gauge", "Winners being served.", out);
    const snapshot *snapshot = live_acquire(live);
    for (size_t i = 0; i < snapshot_count(snapshot); i++) {
        error ignored;
        const family_index *index = snapshot_find(snapshot, snapshot_name(snapshot, i), &ignored);
        for (l2_state l2 = 0; index && l2 < L2_STATE_COUNT; l2++) {
            append_winner_counts(&index->rankings[l2], l2, out);
        }
    }
    live_release(live);
}

static bool append_jobs(store *store, text *out, error *err) {
    static const char *const states[] = {"queued", "running", "cancelling", "done", "failed", "cancelled"};
    metrics_append_heading("jobs", "gauge", "Jobs, by state.", out);
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        int64_t count = 0;
        TRY(jobs_count(store, states[i], &count, err));
        text_printf(out, "tuner_jobs{state=\"%s\"} %" PRId64 "\n", states[i], count);
    }
    return true;
}

bool get_metrics(call *call, error *err) {
    text *out = &call->reply.body;
    call->reply.media_type = "text/plain; version=0.0.4; charset=utf-8";
    metrics_append(&call->service->metrics, out);
    append_winners(call->service->live, out);

    metrics_append_heading("misses_dropped_total", "counter", "Missed queries that found no room to be counted.", out);
    text_printf(out, "tuner_misses_dropped_total %" PRIu64 "\n", miss_counter_dropped(call->service->misses));
    return append_jobs(call->store, out, err) && text_check(out, err);
}
