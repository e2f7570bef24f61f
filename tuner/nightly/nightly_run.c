#include "tuner/nightly/nightly_run.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/clock.h"
#include "base/files.h"
#include "db/store/misses.h"
#include "db/store/reports.h"
#include "db/store/timestamp.h"
#include "kernels/compile/compiler.h"
#include "tuner/nightly/delivery/fetch.h"
#include "tuner/nightly/delivery/uploader.h"
#include "tuner/nightly/rendering.h"
#include "tuner/nightly/report.h"
#include "tuner/nightly/scheduler.h"
#include "tuner/nightly/state.h"

/* The part of the budget that may go to waiting for a server at the start. */
static const double waiting_part = 0.1;
static const double shortest_silence_s = 5;

void nightly_run_notify(const nightly_run *nightly, const char *format, ...) {
    char notice[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notice, sizeof notice, format, arguments);
    va_end(arguments);
    nightly->tuning.on_notice(nightly->tuning.context, notice);
}

static double waiting_s(const nightly_run *nightly) {
    return fmin(nightly->patience_s, waiting_part * nightly->plan->budget_s);
}

remote nightly_run_server_at_start(const nightly_run *nightly) {
    remote server = *nightly->server;
    server.silence_s = lround(fmin(fmax(waiting_s(nightly), shortest_silence_s), INT32_MAX));
    return server;
}

static bool list_cards(device_list *cards, error *err) {
    compiler compiler = {0};
    bool ok = devices_list(cards, err) && compiler_open(&compiler, err);
    for (size_t i = 0; ok && i < cards->count; i++) {
        string_copy(cards->cards[i].nvrtc, sizeof cards->cards[i].nvrtc, nvrtc_version(compiler.nvrtc));
    }
    compiler_close(&compiler);
    return ok;
}

static bool store_report(const char *database, const json_t *report, error *err) {
    int64_t at = timestamp_now();
    timestamp_parse(json_string_value(json_object_get(report, "finished_at")), &at);

    bool added = false;
    store *store = store_open(database, STORE_WRITE, err);
    bool ok = store && reports_add(store, report, at, &added, err);
    store_close(store);
    return ok;
}

static bool leave_report(const nightly_run *nightly, const json_t *report, error *err) {
    text content = {0};
    state_path path = state_task_file(nightly->state, nightly->task_name, "json");
    report_render(report, REPORT_JSON, &content);
    bool ok = text_check(&content, err) && file_replace(path.text, content.data, content.length, err);
    text_free(&content);
    return ok;
}

/* Until the report is safe, the checkpoint stays, and the same command would make the report again. */
static json_t *conclude(const scheduler_options *night, json_t *report, bool safe) {
    if (!safe) {
        json_decref(report);
        return NULL;
    }
    unlink(night->checkpoint);
    return report;
}

static json_t *run_on_database(scheduler_options *night, error *err) {
    store *store = store_open(night->tuning.database, STORE_READ, err);
    if (store && !store_exists(store)) {
        unlink(night->checkpoint); /* It speaks of results that are gone. */
    }
    json_t *misses = store ? misses_list(store, NULL, MISSES_MAX_ROWS, err) : NULL;
    store_close(store);

    night->misses = misses;
    json_t *report = misses ? scheduler_run(night, err) : NULL;
    json_decref(misses);
    return conclude(night, report, report && store_report(night->tuning.database, report, err));
}

static uploader uploader_of(const nightly_run *nightly) {
    return (uploader){nightly->server, nightly->state, nightly->tuning.on_notice, nightly->tuning.context, {0}};
}

/* A task has someone after it to deliver what it could not, and to say so. */
static void deliver(const nightly_run *nightly, uploader *uploader, json_t *report) {
    error why;
    if (!uploader_finish(uploader, nightly->patience_s, nightly->tuning.stop, &why)) {
        error_prefix(&why, "results wait in %s, and the next night will send them", state_outbox(nightly->state).text);
        if (report && !nightly->task_name) {
            report_add_trouble(report, why.message);
        } else {
            nightly_run_notify(nightly, "%s", why.message);
        }
    }
}

static bool post_report(replica *replica, const json_t *report, error *err) {
    return store_report(replica->database.text, report, err) && replica_post(replica, err);
}

bool nightly_run_send_report(const nightly_run *nightly, json_t *report, error *err) {
    replica replica;
    bool ok = replica_open(nightly->state, &replica, err);
    replica.since = 0; /* The report is older than the replica, and all that it will hold. */
    ok = ok && post_report(&replica, report, err);
    replica_close(&replica);
    if (ok) {
        uploader uploader = uploader_of(nightly);
        deliver(nightly, &uploader, report);
    }
    return ok;
}

static bool post_results(void *replica, error *err) {
    return replica_post(replica, err);
}

static json_t *run_on_replica(const nightly_run *nightly, scheduler_options night, replica *replica, error *err) {
    remote server = nightly_run_server_at_start(nightly);
    error absence;
    json_t *misses =
        fetch_from_server(&server, night.cards, clock_now_s() + waiting_s(nightly), replica, &absence, err);
    if (!misses) {
        return NULL;
    }
    if (absence.code != ERROR_NONE) {
        nightly_run_notify(nightly, "%s; going on from what it last said", absence.message);
    }

    night.misses = misses;
    night.tuning.database = replica->database.text;
    night.on_checkpoint = post_results;
    night.context = replica;

    uploader uploader = uploader_of(nightly);
    json_t *report = uploader_start(&uploader, err) ? scheduler_run(&night, err) : NULL;
    json_decref(misses);
    report = conclude(
        &night, report,
        report && (nightly->task_name ? leave_report(nightly, report, err) : post_report(replica, report, err)));
    deliver(nightly, &uploader, report);
    return report;
}

static json_t *run_with_server(const nightly_run *nightly, const scheduler_options *night, error *err) {
    replica replica;
    json_t *report =
        replica_open(nightly->state, &replica, err) ? run_on_replica(nightly, *night, &replica, err) : NULL;
    replica_close(&replica);
    return report;
}

json_t *nightly_run_execute(const nightly_run *nightly, error *err) {
    device_list cards;
    state_path checkpoint = state_checkpoint(nightly->state, nightly->task_name);
    scheduler_options night = {
        .plan = nightly->plan,
        .cards = &cards,
        .share = nightly->share,
        .checkpoint = checkpoint.text,
        .started_s = clock_now_s(),
        .tuning = nightly->tuning,
    };

    int lock = list_cards(&cards, err) ? state_lock(nightly->state, checkpoint.text, err) : -1;
    if (lock < 0) {
        return NULL;
    }
    json_t *report = nightly->server ? run_with_server(nightly, &night, err) : run_on_database(&night, err);
    close(lock);
    return report;
}
