#include "tuner/nightly/night.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/chars.h"
#include "base/clock.h"
#include "base/version.h"
#include "db/store/timestamp.h"
#include "kernels/model/shape.h"
#include "tuner/nightly/card.h"
#include "tuner/nightly/dispatch.h"
#include "tuner/nightly/journal.h"
#include "tuner/nightly/report.h"

/* Searches end early by this part of the budget, which is for their final rounds and for second timings. */
static const double closing_part = 0.15;
static const double longest_closing_s = 60;
static const double checkpoint_period_s = 10;

typedef struct {
    const night_options *options;
    const night_plan *plan;
    journal journal;
    json_t *report;

    card cards[MAX_DEVICES]; /* Those that are still of use. */
    size_t card_count;
    double end_s;
    double saved_s;
} night;

static void notify(const night *night, text *message) {
    const tuning_options *tuning = &night->options->tuning;
    tuning->on_notice(tuning->context, text_string(message));
    text_free(message);
}

static void ignore_progress(void *context, const tuning_progress *progress) {
    (void)context;
    (void)progress;
}

static bool is_first_of_its_model(const device_list *cards, size_t index) {
    for (size_t i = 0; i < index; i++) {
        if (gpu_is_same_model(&cards->cards[i].gpu, &cards->cards[index].gpu)) {
            return false;
        }
    }
    return true;
}

/* Which cards there are is left out: a task of Slurm may resume on another node. */
static digest subject_of(const night_options *options) {
    const night_plan *plan = options->plan;
    text subject = {0};
    text_printf(&subject, "%s %zu %zu/%zu %a %a", TUNER_VERSION, sizeof(entry), options->share.index,
                options->share.count, plan->budget_s, plan->threshold);
    for (size_t i = 0; i < plan->families.count; i++) {
        const planned_family *planned = &plan->families.items[i];
        text_printf(&subject, "\n%s %d %d", planned->family->revision_id.hex, planned->l2, planned->lists_shapes);
        for (size_t j = 0; j < planned->shape_count; j++) {
            text_append_bytes(&subject, &planned->shapes[j], sizeof(shape));
        }
    }
    for (size_t i = 0; i < options->cards->count; i++) {
        const environment *card = &options->cards->cards[i];
        if (is_first_of_its_model(options->cards, i)) {
            text_printf(&subject, "\n%s %d %s", card->gpu.name, card->gpu.sm_count, environment_fingerprint(card).hex);
        }
    }
    digest result = digest_of(text_string(&subject), subject.length);
    text_free(&subject);
    return result;
}

static bool draw_up_agenda(night *night, error *err) {
    const night_options *options = night->options;
    store *store = store_open(options->tuning.database, STORE_WRITE, err);
    bool ok = store != NULL;
    for (size_t i = 0; ok && i < options->cards->count; i++) {
        ok = !is_first_of_its_model(options->cards, i) ||
             agenda_add_model(&night->journal.agenda, store, night->plan, &options->cards->cards[i], options->misses,
                              options->share, err);
    }
    store_close(store);
    return ok;
}

/* An entry whose home card is not here may be timed by any. */
static void forget_absent_homes(night *night) {
    for (size_t i = 0; i < night->journal.agenda.count; i++) {
        entry *entry = &night->journal.agenda.items[i];
        bool here = false;
        for (size_t j = 0; j < night->card_count; j++) {
            here |= string_equal(entry->home, night->cards[j].environment->uuid);
        }
        if (!here) {
            entry->home[0] = '\0';
        }
    }
}

static void enlist_cards(night *night, const volatile sig_atomic_t *stop) {
    const device_list *devices = night->options->cards;
    tuning_options options = night->options->tuning;
    options.compile_workers = MAX(1, options.compile_workers / devices->count);
    options.stop = stop;
    options.on_progress = ignore_progress;

    for (; night->card_count < devices->count; night->card_count++) {
        options.device = (int)night->card_count;
        night->cards[night->card_count] = (card){.plan = night->plan,
                                                 .environment = &devices->cards[night->card_count],
                                                 .options = options,
                                                 .night_began_at = night->journal.began_at};
    }
    forget_absent_homes(night);
}

static bool checkpoint(night *night, error *err) {
    const night_options *options = night->options;
    night->saved_s = clock_now_s();
    night->journal.spent_s = night->plan->budget_s - (night->end_s - night->saved_s);
    return (!options->on_checkpoint || options->on_checkpoint(options->context, err)) &&
           journal_save(options->journal, &night->journal, err);
}

static bool give_work(night *night, card *card, error *err) {
    double until_s = night->end_s - fmin(closing_part * night->plan->budget_s, longest_closing_s);
    vacancy vacancy = {card->environment, 0, until_s - clock_now_s(), night->plan->threshold};
    for (size_t i = 0; i < night->card_count; i++) {
        vacancy.model_card_count += gpu_is_same_model(&night->cards[i].environment->gpu, &card->environment->gpu);
    }

    const agenda *agenda = &night->journal.agenda;
    entry *chosen = dispatch_choose(agenda, &vacancy);
    return !chosen || card_send(card, chosen, dispatch_search_s(agenda, &vacancy, chosen), until_s, err);
}

static void retire(night *night, card *card, const error *why) {
    text trouble = {0};
    text_printf(&trouble, "GPU %d (%s) dropped out: %s", card->options.device, card->environment->uuid, why->message);
    report_add_trouble(night->report, text_string(&trouble));
    notify(night, &trouble);

    card_stop(card);
    *card = night->cards[--night->card_count];
    forget_absent_homes(night);
}

static void announce(const night *night, const card *card, const entry *entry, const finding *found) {
    const family *family = night->plan->families.items[entry->family_index].family;
    text line = {0};
    text_printf(&line, "GPU %d: %s ", card->options.device, family->name);
    shape_format(family, &entry->shape, &line);
    if (found->timing.samples > 0) {
        text_printf(&line, ": %.2f us, %zu new trials", found->timing.time_us, found->new_trials);
    } else {
        text_printf(&line, ": %s", found->note[0] ? found->note : "no result");
    }
    notify(night, &line);
}

/* A visit that a stop cut short is made again when the night resumes. */
static bool take_finding(night *night, card *card, error *err) {
    entry *visited = card->visiting;
    finding found;
    error failure;
    bool works = card_receive(card, &found, &failure);
    if (*night->options->tuning.stop) {
        visited->new_trials += found.new_trials;
        return true;
    }
    if (!works) {
        retire(night, card, &failure);
        return true;
    }

    entry_record(visited, &found, night->plan->threshold);
    bool ok = checkpoint(night, err);
    announce(night, card, visited, &found);
    return ok;
}

/* *busy is false once no card has anything to do. */
static bool turn(night *night, bool *busy, error *err) {
    struct pollfd channels[MAX_DEVICES];
    bool ok = true;
    *busy = false;
    for (size_t i = 0; i < night->card_count; i++) {
        card *card = &night->cards[i];
        ok = ok && (card->visiting || *night->options->tuning.stop || give_work(night, card, err));
        channels[i] = (struct pollfd){.fd = card->visiting ? card->worker.channel : -1, .events = POLLIN};
        *busy |= card->visiting != NULL;
    }

    /* Backwards, because the last card takes the place of one that retires. */
    poll(channels, night->card_count, *busy ? WORKER_POLL_MS : 0);
    for (size_t i = night->card_count; ok && i-- > 0;) {
        card *card = &night->cards[i];
        ok = !(card->visiting && channels[i].revents) || take_finding(night, card, err);
    }
    return ok && (clock_now_s() - night->saved_s < checkpoint_period_s || checkpoint(night, err));
}

static bool keep_cards_busy(night *night, error *err) {
    const volatile sig_atomic_t *stop = night->options->tuning.stop;
    sig_atomic_t *shared_stop = mmap(NULL, sizeof *stop, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared_stop == MAP_FAILED) {
        return error_out_of_memory(err);
    }
    enlist_cards(night, shared_stop);

    bool ok = checkpoint(night, err);
    for (bool busy = true; ok && busy && clock_now_s() < night->end_s;) {
        *shared_stop = *stop;
        ok = turn(night, &busy, err);
    }
    for (size_t i = 0; i < night->card_count; i++) {
        card_stop(&night->cards[i]);
    }
    munmap(shared_stop, sizeof *stop);

    error second_failure;
    return checkpoint(night, ok ? err : &second_failure) && ok &&
           (!*stop ||
            error_set(err, ERROR_UNAVAILABLE, "interrupted; what was measured is kept, and the same command resumes"));
}

/* Otherwise a host whose GPUs are always taken would pass for quiet. */
static void check_anything_was_done(const night *night) {
    const agenda *agenda = &night->journal.agenda;
    int visits = 0;
    for (size_t i = 0; i < agenda->count; i++) {
        visits += agenda->items[i].visits;
    }
    if (agenda->count > 0 && visits == 0 && night->card_count > 0) {
        report_add_trouble(night->report, "no shape was finished: the budget is too short, or the GPUs were taken");
    }
}

json_t *night_run(const night_options *options, error *err) {
    night night = {.options = options, .plan = options->plan};
    night.journal = (journal){.subject = subject_of(options), .began_at = timestamp_now()};
    bool resumed = journal_resume(options->journal, &night.journal);
    night.end_s = options->started_s + night.plan->budget_s - night.journal.spent_s;
    if (resumed) {
        text message = {0};
        text_printf(&message, "resuming the night that began at %.19sZ, with %.0f s left",
                    timestamp_format(night.journal.began_at).text, fmax(0, night.end_s - clock_now_s()));
        notify(&night, &message);
    }

    night.report = report_create(night.plan, err);
    bool ok = night.report && (resumed || draw_up_agenda(&night, err)) && keep_cards_busy(&night, err);
    if (ok) {
        check_anything_was_done(&night);
        ok = report_add_night(night.report, night.plan, &night.journal, err);
    }
    free(night.journal.agenda.items);
    if (!ok) {
        json_decref(night.report);
    }
    return ok ? night.report : NULL;
}
