#include "tuner/nightly/schedule/gpu_worker.h"

#include <math.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/chars.h"
#include "base/clock.h"
#include "db/store/history.h"
#include "kernels/model/config.h"
#include "kernels/space/space.h"
#include "tuner/range/range_tuning.h"

enum {
    CLOSING_MS = 1000
};

typedef struct {
    size_t family_index;
    shape shape;
    l2_state l2;
    int ranks;
    double search_s;
    double until_s;
    bool is_range;
    shape_range range;
} request;

typedef struct {
    attempt attempt;
    error card_failure;
} reply;

/* The child's state. Its tuning stays open for as long as the requests are alike but for their shapes. */
typedef struct {
    const gpu_worker *worker;
    store *store;
    tuning *tuning;
    request opened_for;
} child_state;

static problem problem_of(const child_state *child, const request *request) {
    const gpu_worker *worker = child->worker;
    return (problem){worker->plan->families.items[request->family_index].family, request->shape, worker->card->gpu};
}

static void close_tuning(child_state *child) {
    tuning_close(child->tuning);
    child->tuning = NULL;
}

static bool open_tuning(child_state *child, const request *request, error *err) {
    if (child->opened_for.family_index != request->family_index || child->opened_for.l2 != request->l2 ||
        child->opened_for.ranks != request->ranks) {
        close_tuning(child);
    }
    tuning_options options = child->worker->options;
    options.l2 = request->l2;
    options.ranks = request->ranks;
    child->opened_for = *request;

    if (!child->store) {
        child->store = store_open(options.database, STORE_WRITE, err);
    }
    if (child->store && !child->tuning) {
        child->tuning = tuning_open(problem_of(child, request).family, &options, err);
    }
    return child->tuning != NULL;
}

/* The database has the last word: a pin may have kept the search's choice out. */
static bool read_winner(const child_state *child, const problem *problem, l2_state l2, winner *current, attempt *found,
                        error *err) {
    interconnect link = tuning_environment(child->tuning)->interconnect;
    TRY(winners_get_over(child->store, problem, l2, link, current, err));

    error illegal;
    found->has_winner = current->exists && current->verified && !current->failing &&
                        winner_variant_holds(current, problem->family) &&
                        problem_allows(problem, &current->config, &illegal);
    found->pinned = current->exists && current->pinned;
    found->config = current->config;
    return true;
}

static bool has_tried_all(const problem *problem, size_t trials) {
    error ignored;
    space *all = space_build_for_search(problem, &ignored);
    bool tried_all = all && space_is_indexed(all) && trials >= space_size(all);
    space_free(all);
    return tried_all;
}

static void explain_lack_of_winner(const tuning_report *report, attempt *found) {
    const trial *failure = &report->first_failure;
    text note = {0};
    if (found->pinned) {
        text_append(&note, "the pinned winner no longer passes; `tuner unpin` lets another take over");
    } else if (failure->outcome != OUTCOME_OK) {
        text_printf(&note, "no configuration passed; the first to fail: %s: %s", outcome_names[failure->outcome],
                    failure->detail);
    }
    string_copy(found->note, sizeof found->note, text_string(&note));
    text_free(&note);
}

static bool tune_item(child_state *child, const request *request, attempt *found, error *err) {
    problem problem = problem_of(child, request);
    winner current;
    TRY(read_winner(child, &problem, request->l2, &current, found, err));
    found->had_winner = current.exists;
    found->old_config = current.config;
    TRY(history_time_on_card(child->store, &problem, request->l2, tuning_environment(child->tuning),
                             child->worker->run_began_at, &found->before, err));

    double search_s = found->pinned ? 0 : fmax(0, fmin(request->search_s, request->until_s - clock_now_s()));
    tuning_report report;
    TRY(tuning_run(child->tuning, &request->shape, (tuning_budget){.seconds = search_s}, &report, err));
    TRY(read_winner(child, &problem, request->l2, &current, found, err));
    if (report.undecided) {
        return error_set(err, ERROR_UNAVAILABLE,
                         "what is served could not be measured; is another program on the GPU?");
    }

    for (size_t i = 0; i < OUTCOME_COUNT; i++) {
        found->trials += report.outcomes[i];
    }
    found->new_trials = report.new_trials;
    found->exhausted = found->pinned || report.elapsed_s < search_s || has_tried_all(&problem, found->trials);
    if (!found->has_winner) {
        explain_lack_of_winner(&report, found);
    } else if (report.has_winner) {
        found->config = report.winner.config;
        found->timing = report.winner.timing;
    }
    return true;
}

static void describe_range(const family *family, const range_report *report, attempt *found) {
    error lack;
    found->has_winner = range_report_check(report, &lack);
    found->trials = report->shapes + report->shapes_without_winner;
    found->new_trials = report->totals.new_trials;
    found->new_winners = report->new_winners;

    text note = {0};
    range_report_describe(family, report, "; ", &note);
    string_copy(found->note, sizeof found->note, found->has_winner ? text_string(&note) : lack.message);
    text_free(&note);
}

static bool tune_range(child_state *child, const request *request, attempt *found, error *err) {
    range_options options = {.budget.seconds = fmax(1e-3, fmin(request->search_s, request->until_s - clock_now_s()))};
    range_report report;
    bool ok = range_tune(child->tuning, &request->range, &options, &report, err);
    if (ok) {
        describe_range(problem_of(child, request).family, &report, found);
    }
    range_report_free(&report);
    return ok;
}

/* What keeps several ranks from starting, such as a missing NCCL, does not keep their first card from other work. */
static reply answer(child_state *child, const request *request) {
    reply result = {0};
    error err;
    bool is_open = open_tuning(child, request, &err);
    if (!is_open && request->ranks == 1) {
        result.card_failure = err;
    } else if (!is_open || !(request->is_range ? tune_range : tune_item)(child, request, &result.attempt, &err)) {
        result.attempt.error = err.code;
        string_copy(result.attempt.note, sizeof result.attempt.note, err.message);
        close_tuning(child);
    }
    return result;
}

static void serve(int channel, void *context) {
    child_state child = {.worker = context};
    for (request next; channel_receive(channel, &next, sizeof next) == sizeof next;) {
        reply made = answer(&child, &next);
        channel_send(channel, &made, sizeof made);
    }
    close_tuning(&child);
    store_close(child.store);
}

bool gpu_worker_send(gpu_worker *worker, work_item *item, double search_s, double until_s, error *err) {
    if (worker->process.pid == 0 && !worker_start(&worker->process, serve, worker, err)) {
        return false;
    }

    /* If the process is gone, gpu_worker_receive will say so. */
    request next = {item->family_index, item->shape, item->l2,       item->ranks,
                    search_s,           until_s,     item->is_range, item->range};
    channel_send(worker->process.channel, &next, sizeof next);
    worker->item = item;
    worker->held_cards = item->ranks;
    item->busy = true;
    return true;
}

bool gpu_worker_receive(gpu_worker *worker, attempt *result, error *err) {
    reply received = {0};
    if (channel_receive(worker->process.channel, &received, sizeof received) != sizeof received) {
        const work_item *item = worker->item;
        bool kept_winner = item->had_winner && item->reason == WORK_RETIME;
        received.attempt = (attempt){.error = ERROR_SYSTEM, .has_winner = kept_winner, .config = item->old_config};
        snprintf(received.attempt.note, sizeof received.attempt.note, "the process that tuned it ended with %s",
                 worker_stop(&worker->process).text);
    }
    worker->item->busy = false;
    worker->item = NULL;

    *result = received.attempt;
    string_copy(result->card_uuid, sizeof result->card_uuid, worker->card->uuid);
    *err = received.card_failure;
    return err->code == ERROR_NONE;
}

void gpu_worker_stop(gpu_worker *worker) {
    if (worker->item) {
        worker->item->busy = false;
        worker->item = NULL;
    } else if (worker->process.pid != 0) {
        shutdown(worker->process.channel, SHUT_WR);
        channel_is_ready(worker->process.channel, CLOSING_MS);
    }
    worker_stop(&worker->process);
    worker->held_cards = 0;
}
