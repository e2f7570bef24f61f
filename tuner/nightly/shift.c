#include "tuner/nightly/shift.h"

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
#include "tuner/nightly/delivery/courier.h"
#include "tuner/nightly/delivery/fetch.h"
#include "tuner/nightly/night.h"
#include "tuner/nightly/rendering.h"
#include "tuner/nightly/report.h"
#include "tuner/nightly/state.h"

/* The part of the budget that may go to waiting for a server at the start. */
static const double waiting_part = 0.1;
static const double shortest_silence_s = 5;

void shift_notify(const shift *shift, const char *format, ...) {
    char notice[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notice, sizeof notice, format, arguments);
    va_end(arguments);
    shift->tuning.on_notice(shift->tuning.context, notice);
}

static double waiting_s(const shift *shift) {
    return fmin(shift->patience_s, waiting_part * shift->plan->budget_s);
}

remote shift_server_at_start(const shift *shift) {
    remote server = *shift->server;
    server.silence_s = lround(fmin(fmax(waiting_s(shift), shortest_silence_s), INT32_MAX));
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

static bool leave_report(const shift *shift, const json_t *report, error *err) {
    text content = {0};
    state_path path = state_task_file(shift->state, shift->task_name, "json");
    report_render(report, REPORT_JSON, &content);
    bool ok = text_check(&content, err) && file_replace(path.text, content.data, content.length, err);
    text_free(&content);
    return ok;
}

/* Until the report is safe, the journal stays, and the same command would make the report again. */
static json_t *conclude(const night_options *night, json_t *report, bool safe) {
    if (!safe) {
        json_decref(report);
        return NULL;
    }
    unlink(night->journal);
    return report;
}

static json_t *run_on_database(night_options *night, error *err) {
    store *store = store_open(night->tuning.database, STORE_READ, err);
    if (store && !store_exists(store)) {
        unlink(night->journal); /* It speaks of results that are gone. */
    }
    json_t *misses = store ? misses_list(store, NULL, MISSES_MAX_ROWS, err) : NULL;
    store_close(store);

    night->misses = misses;
    json_t *report = misses ? night_run(night, err) : NULL;
    json_decref(misses);
    return conclude(night, report, report && store_report(night->tuning.database, report, err));
}

static courier courier_of(const shift *shift) {
    return (courier){shift->server, shift->state, shift->tuning.on_notice, shift->tuning.context, {0}};
}

/* A task has someone after it to deliver what it could not, and to say so. */
static void deliver(const shift *shift, courier *courier, json_t *report) {
    error why;
    if (!courier_finish(courier, shift->patience_s, shift->tuning.stop, &why)) {
        error_prefix(&why, "results wait in %s, and the next night will send them", state_outbox(shift->state).text);
        if (report && !shift->task_name) {
            report_add_trouble(report, why.message);
        } else {
            shift_notify(shift, "%s", why.message);
        }
    }
}

static bool post_report(replica *replica, const json_t *report, error *err) {
    return store_report(replica->database.text, report, err) && replica_post(replica, err);
}

bool shift_send_report(const shift *shift, json_t *report, error *err) {
    replica replica;
    bool ok = replica_open(shift->state, &replica, err);
    replica.since = 0; /* The report is older than the replica, and all that it will hold. */
    ok = ok && post_report(&replica, report, err);
    replica_close(&replica);
    if (ok) {
        courier courier = courier_of(shift);
        deliver(shift, &courier, report);
    }
    return ok;
}

static bool post_results(void *replica, error *err) {
    return replica_post(replica, err);
}

static json_t *run_on_replica(const shift *shift, night_options night, replica *replica, error *err) {
    remote server = shift_server_at_start(shift);
    error absence;
    json_t *misses = fetch_from_server(&server, night.cards, clock_now_s() + waiting_s(shift), replica, &absence, err);
    if (!misses) {
        return NULL;
    }
    if (absence.code != ERROR_NONE) {
        shift_notify(shift, "%s; going on from what it last said", absence.message);
    }

    night.misses = misses;
    night.tuning.database = replica->database.text;
    night.on_checkpoint = post_results;
    night.context = replica;

    courier courier = courier_of(shift);
    json_t *report = courier_start(&courier, err) ? night_run(&night, err) : NULL;
    json_decref(misses);
    report =
        conclude(&night, report,
                 report && (shift->task_name ? leave_report(shift, report, err) : post_report(replica, report, err)));
    deliver(shift, &courier, report);
    return report;
}

static json_t *run_with_server(const shift *shift, const night_options *night, error *err) {
    replica replica;
    json_t *report = replica_open(shift->state, &replica, err) ? run_on_replica(shift, *night, &replica, err) : NULL;
    replica_close(&replica);
    return report;
}

json_t *shift_run(const shift *shift, error *err) {
    device_list cards;
    state_path journal = state_journal(shift->state, shift->task_name);
    night_options night = {
        .plan = shift->plan,
        .cards = &cards,
        .share = shift->share,
        .journal = journal.text,
        .started_s = clock_now_s(),
        .tuning = shift->tuning,
    };

    int lock = list_cards(&cards, err) ? state_lock(shift->state, journal.text, err) : -1;
    if (lock < 0) {
        return NULL;
    }
    json_t *report = shift->server ? run_with_server(shift, &night, err) : run_on_database(&night, err);
    close(lock);
    return report;
}
