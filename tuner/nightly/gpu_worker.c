#include "tuner/nightly/gpu_worker.h"

#include <math.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/chars.h"
#include "base/clock.h"
#include "db/store/history.h"
#include "kernels/model/config.h"
#include "kernels/space/space.h"

enum {
    CLOSING_MS = 1000
};

typedef struct {
    size_t family_index;
    shape shape;
    l2_state l2;
    double search_s;
    double until_s;
} request;

typedef struct {
    finding finding;
    error card_failure;
} reply;

/* The child's state. Its tuning stays open for as long as the requests are about one family and state of L2. */
typedef struct {
    const card *card;
    store *store;
    tuning *tuning;
    request opened_for;
} sitting;

static problem problem_of(const sitting *sitting, const request *request) {
    const card *card = sitting->card;
    return (problem){card->plan->families.items[request->family_index].family, request->shape, card->environment->gpu};
}

static void close_tuning(sitting *sitting) {
    tuning_close(sitting->tuning);
    sitting->tuning = NULL;
}

static bool open_tuning(sitting *sitting, const request *request, error *err) {
    if (sitting->opened_for.family_index != request->family_index || sitting->opened_for.l2 != request->l2) {
        close_tuning(sitting);
    }
    tuning_options options = sitting->card->options;
    options.l2 = request->l2;
    sitting->opened_for = *request;
    return (sitting->store || (sitting->store = store_open(options.database, STORE_WRITE, err))) &&
           (sitting->tuning || (sitting->tuning = tuning_open(problem_of(sitting, request).family, &options, err)));
}

/* The database has the last word: a pin may have kept the search's choice out. */
static bool read_winner(const sitting *sitting, const problem *problem, l2_state l2, finding *found, error *err) {
    winner current;
    if (!winners_get(sitting->store, problem, l2, &current, err)) {
        return false;
    }
    error illegal;
    found->has_winner = current.exists && current.verified && !current.failing &&
                        winner_variant_holds(&current, problem->family) &&
                        problem_allows(problem, &current.config, &illegal);
    found->pinned = current.exists && current.pinned;
    found->config = current.config;
    return true;
}

static bool has_tried_all(const problem *problem, size_t trials) {
    error ignored;
    space *all = space_build(problem, &ignored);
    bool tried_all = all && space_is_indexed(all) && trials >= space_size(all);
    space_free(all);
    return tried_all;
}

static void explain_lack_of_winner(const tuning_report *report, finding *found) {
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

static bool visit(sitting *sitting, const request *request, finding *found, error *err) {
    problem problem = problem_of(sitting, request);
    if (!read_winner(sitting, &problem, request->l2, found, err) ||
        !history_time_on_card(sitting->store, &problem, request->l2, tuning_environment(sitting->tuning),
                              sitting->card->night_began_at, &found->before, err)) {
        return false;
    }

    double search_s = found->pinned ? 0 : fmax(0, fmin(request->search_s, request->until_s - clock_now_s()));
    tuning_report report;
    if (!tuning_run(sitting->tuning, &request->shape, (tuning_budget){.seconds = search_s}, &report, err) ||
        !read_winner(sitting, &problem, request->l2, found, err)) {
        return false;
    }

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

static reply answer(sitting *sitting, const request *request) {
    reply result = {0};
    error err;
    if (open_tuning(sitting, request, &result.card_failure)) {
        result.card_failure.code = ERROR_NONE;
        if (!visit(sitting, request, &result.finding, &err)) {
            result.finding.error = err.code;
            string_copy(result.finding.note, sizeof result.finding.note, err.message);
            close_tuning(sitting);
        }
    }
    return result;
}

static void serve(int channel, void *context) {
    sitting sitting = {.card = context};
    for (request next; channel_receive(channel, &next, sizeof next) == sizeof next;) {
        reply made = answer(&sitting, &next);
        channel_send(channel, &made, sizeof made);
    }
    close_tuning(&sitting);
    store_close(sitting.store);
}

bool gpu_worker_send(card *card, work_item *item, double search_s, double until_s, error *err) {
    if (card->worker.pid == 0 && !worker_start(&card->worker, serve, card, err)) {
        return false;
    }

    /* If the process is gone, gpu_worker_receive will say so. */
    request next = {item->family_index, item->shape, item->l2, search_s, until_s};
    channel_send(card->worker.channel, &next, sizeof next);
    card->visiting = item;
    item->busy = true;
    return true;
}

bool gpu_worker_receive(card *card, finding *result, error *err) {
    reply received = {0};
    if (channel_receive(card->worker.channel, &received, sizeof received) != sizeof received) {
        const work_item *item = card->visiting;
        bool kept_winner = item->had_winner && item->first_need == NEED_TIMING;
        received.finding = (finding){.error = ERROR_SYSTEM, .has_winner = kept_winner, .config = item->old_config};
        snprintf(received.finding.note, sizeof received.finding.note, "the process that tuned it ended with %s",
                 worker_stop(&card->worker).text);
    }
    card->visiting->busy = false;
    card->visiting = NULL;

    *result = received.finding;
    string_copy(result->card_uuid, sizeof result->card_uuid, card->environment->uuid);
    *err = received.card_failure;
    return err->code == ERROR_NONE;
}

void gpu_worker_stop(card *card) {
    if (card->visiting) {
        card->visiting->busy = false;
        card->visiting = NULL;
    } else if (card->worker.pid != 0) {
        shutdown(card->worker.channel, SHUT_WR);
        channel_is_ready(card->worker.channel, CLOSING_MS);
    }
    worker_stop(&card->worker);
}
