#include "tuner/nightly/host/nightly_run.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/clock.h"
#include "db/store/reports.h"
#include "db/store/revisions.h"
#include "db/store/timestamp.h"
#include "kernels/compile/compiler.h"
#include "tuner/nightly/delivery/fetch.h"
#include "tuner/nightly/delivery/replica.h"
#include "tuner/nightly/delivery/uploader.h"
#include "tuner/nightly/rendering.h"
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

static bool list_devices(device_list *devices, error *err) {
    compiler compiler = {0};
    bool ok = devices_list(devices, err) && compiler_open(&compiler, err);
    for (size_t i = 0; ok && i < devices->count; i++) {
        string_copy(devices->cards[i].nvrtc, sizeof devices->cards[i].nvrtc, nvrtc_version(compiler.nvrtc));
    }
    compiler_close(&compiler);
    return ok;
}

static bool store_report(const char *database, const nightly_report *report, error *err) {
    bool added = false;
    json_t *body = report_to_json(report, err);
    store *store = body ? store_open(database, STORE_WRITE, err) : NULL;
    bool ok = store && reports_add(store, body, report->finished_at, &added, err);
    store_close(store);
    json_decref(body);
    return ok;
}

/* Says of each family whose sources are not the current revision's that its results are not what is served. */
static bool note_other_code(const scheduler_options *options, error *err) {
    text notes = {0};
    store *store = store_open(options->tuning.database, STORE_READ, err);
    bool ok = store != NULL;
    for (size_t i = 0; ok && i < options->plan->families.count; i++) {
        ok = revisions_note(store, options->plan->families.items[i].family, &notes, err);
    }
    store_close(store);

    if (ok && notes.length > 0) {
        text_truncate(&notes, notes.length - strlen("\n"));
        options->tuning.on_notice(options->tuning.context, notes.data);
    }
    text_free(&notes);
    return ok;
}

static bool run_plan(const scheduler_options *options, nightly_report *report, error *err) {
    return scheduler_run(options, report, err) && note_other_code(options, err);
}

/* Until the report is safe, the checkpoint stays, and the same command would make the report again. */
static bool run_on_database(const scheduler_options *options, miss_list *misses, nightly_report *report, error *err) {
    store *store = store_open(options->tuning.database, STORE_READ_IF_ANY, err);
    if (store && !store_exists(store)) {
        unlink(options->checkpoint); /* It speaks of results that are gone. */
    }
    bool loaded = store && misses_load(store, misses, err);
    store_close(store);

    TRY(loaded);
    TRY(run_plan(options, report, err));
    TRY(store_report(options->tuning.database, report, err));
    unlink(options->checkpoint);
    return true;
}

static uploader uploader_of(const nightly_run *nightly) {
    return (uploader){nightly->server, nightly->state, nightly->tuning.on_notice, nightly->tuning.context, {0}};
}

/* What cannot be delivered is a trouble of the report, or without one a notice. */
static void finish_uploads(const nightly_run *nightly, uploader *uploader, nightly_report *report) {
    error why;
    if (uploader_finish(uploader, nightly->patience_s, nightly->tuning.stop, &why)) {
        return;
    }
    error_prefix(&why, "results wait in %s, and the next night will send them", state_outbox(nightly->state).text);
    if (report) {
        report_add_trouble(report, "%s", why.message);
    } else {
        nightly_run_notify(nightly, "%s", why.message);
    }
}

static bool put_report_in_outbox(replica *replica, const nightly_report *report, error *err) {
    return store_report(replica->database.text, report, err) && replica_flush(replica, err);
}

bool nightly_run_send_report(const nightly_run *nightly, nightly_report *report, error *err) {
    replica replica;
    bool ok = replica_open(nightly->state, &replica, err);
    replica.since = 0; /* The report is older than the replica, and all that it will hold. */
    ok = ok && put_report_in_outbox(&replica, report, err);
    replica_close(&replica);
    if (ok) {
        uploader uploader = uploader_of(nightly);
        finish_uploads(nightly, &uploader, report);
    }
    return ok;
}

static bool flush_replica(void *replica, error *err) {
    return replica_flush(replica, err);
}

static bool fetch_results(const nightly_run *nightly, const device_list *devices, store *replica, miss_list *misses,
                          error *err) {
    remote server = nightly_run_server_at_start(nightly);
    if (!fetch_from_server(&server, devices, nightly->state, replica, clock_now_s() + waiting_s(nightly), misses,
                           err)) {
        TRY(err->code == ERROR_UNAVAILABLE);
        nightly_run_notify(nightly, "%s; going on from what it last said", err->message);
        TRY(fetch_from_last_answer(devices, nightly->state, replica, err));
    }
    return fetch_from_outbox(nightly->state, replica, err);
}

static bool fill_replica(const nightly_run *nightly, const device_list *devices, const replica *replica,
                         miss_list *misses, error *err) {
    store *store = store_open(replica->database.text, STORE_WRITE, err);
    bool ok = store && fetch_results(nightly, devices, store, misses, err);
    store_close(store);
    return ok;
}

static bool run_on_replica(const nightly_run *nightly, scheduler_options options, replica *replica,
                           nightly_report *report, error *err) {
    options.tuning.database = replica->database.text;
    options.on_checkpoint = flush_replica;
    options.context = replica;

    uploader uploader = uploader_of(nightly);
    const char *task = nightly->task_name;
    bool ok = uploader_start(&uploader, err) && run_plan(&options, report, err) &&
              (task ? report_write(report, state_task_file(nightly->state, task, "json").text, err)
                    : put_report_in_outbox(replica, report, err));
    if (ok) {
        unlink(options.checkpoint);
    }

    /* Whoever started a task delivers what it could not, and reports on that. */
    finish_uploads(nightly, &uploader, ok && !task ? report : NULL);
    return ok;
}

static bool run_for_server(const nightly_run *nightly, const scheduler_options *options, miss_list *misses,
                           nightly_report *report, error *err) {
    replica replica;
    bool ok = replica_open(nightly->state, &replica, err) &&
              fill_replica(nightly, options->devices, &replica, misses, err) &&
              run_on_replica(nightly, *options, &replica, report, err);
    replica_close(&replica);
    return ok;
}

bool nightly_run_execute(const nightly_run *nightly, nightly_report *report, error *err) {
    device_list devices;
    miss_list misses = {0};
    state_path checkpoint = state_checkpoint(nightly->state, nightly->task_name);
    scheduler_options options = {
        .plan = nightly->plan,
        .devices = &devices,
        .shard = nightly->shard,
        .misses = &misses,
        .checkpoint = checkpoint.text,
        .started_s = clock_now_s(),
        .tuning = nightly->tuning,
    };

    TRY(list_devices(&devices, err));
    int lock = state_lock(nightly->state, checkpoint.text, err);
    TRY(lock >= 0);
    bool ok = nightly->server ? run_for_server(nightly, &options, &misses, report, err)
                              : run_on_database(&options, &misses, report, err);
    miss_list_free(&misses);
    close(lock);
    return ok;
}
