#include "tuner/nightly/scheduler.h"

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
#include "tuner/nightly/checkpoint.h"
#include "tuner/nightly/dispatch.h"
#include "tuner/nightly/gpu_worker.h"
#include "tuner/nightly/report.h"

/* Searches end early by this part of the budget, which is for their final rounds and for second timings. */
static const double closing_part = 0.15;
static const double longest_closing_s = 60;
static const double checkpoint_period_s = 10;

typedef struct {
    const scheduler_options *options;
    const nightly_plan *plan;
    checkpoint checkpoint;
    json_t *report;

    card cards[MAX_DEVICES]; /* Those that are still of use. */
    size_t card_count;
    double end_s;
    double saved_s;
} scheduler;

static void notify(const scheduler *scheduler, text *message) {
    const tuning_options *tuning = &scheduler->options->tuning;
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
static digest subject_of(const scheduler_options *options) {
    const nightly_plan *plan = options->plan;
    text subject = {0};
    text_printf(&subject, "%s %zu %zu/%zu %a %a", TUNER_VERSION, sizeof(work_item), options->share.index,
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

static bool build_work_queue(scheduler *scheduler, error *err) {
    const scheduler_options *options = scheduler->options;
    store *store = store_open(options->tuning.database, STORE_WRITE, err);
    bool ok = store != NULL;
    for (size_t i = 0; ok && i < options->cards->count; i++) {
        ok = !is_first_of_its_model(options->cards, i) ||
             work_queue_add_model(&scheduler->checkpoint.queue, store, scheduler->plan, &options->cards->cards[i],
                                  options->misses, options->share, err);
    }
    store_close(store);
    return ok;
}

/* An entry whose home card is not here may be timed by any. */
static void forget_absent_homes(scheduler *scheduler) {
    for (size_t i = 0; i < scheduler->checkpoint.queue.count; i++) {
        work_item *item = &scheduler->checkpoint.queue.items[i];
        bool here = false;
        for (size_t j = 0; j < scheduler->card_count; j++) {
            here |= string_equal(item->home, scheduler->cards[j].environment->uuid);
        }
        if (!here) {
            item->home[0] = '\0';
        }
    }
}

static void enlist_cards(scheduler *scheduler, const volatile sig_atomic_t *stop) {
    const device_list *devices = scheduler->options->cards;
    tuning_options options = scheduler->options->tuning;
    options.compile_workers = MAX(1, options.compile_workers / devices->count);
    options.stop = stop;
    options.on_progress = ignore_progress;

    for (; scheduler->card_count < devices->count; scheduler->card_count++) {
        options.device = (int)scheduler->card_count;
        scheduler->cards[scheduler->card_count] = (card){.plan = scheduler->plan,
                                                         .environment = &devices->cards[scheduler->card_count],
                                                         .options = options,
                                                         .night_began_at = scheduler->checkpoint.began_at};
    }
    forget_absent_homes(scheduler);
}

static bool save_checkpoint(scheduler *scheduler, error *err) {
    const scheduler_options *options = scheduler->options;
    scheduler->saved_s = clock_now_s();
    scheduler->checkpoint.spent_s = scheduler->plan->budget_s - (scheduler->end_s - scheduler->saved_s);
    return (!options->on_checkpoint || options->on_checkpoint(options->context, err)) &&
           checkpoint_save(options->checkpoint, &scheduler->checkpoint, err);
}

static bool give_work(scheduler *scheduler, card *card, error *err) {
    double until_s = scheduler->end_s - fmin(closing_part * scheduler->plan->budget_s, longest_closing_s);
    idle_gpu idle = {card->environment, 0, until_s - clock_now_s(), scheduler->plan->threshold};
    for (size_t i = 0; i < scheduler->card_count; i++) {
        idle.model_card_count += gpu_is_same_model(&scheduler->cards[i].environment->gpu, &card->environment->gpu);
    }

    const work_queue *queue = &scheduler->checkpoint.queue;
    work_item *chosen = dispatch_choose(queue, &idle);
    return !chosen || gpu_worker_send(card, chosen, dispatch_search_s(queue, &idle, chosen), until_s, err);
}

static void retire(scheduler *scheduler, card *card, const error *why) {
    text trouble = {0};
    text_printf(&trouble, "GPU %d (%s) dropped out: %s", card->options.device, card->environment->uuid, why->message);
    report_add_trouble(scheduler->report, text_string(&trouble));
    notify(scheduler, &trouble);

    gpu_worker_stop(card);
    *card = scheduler->cards[--scheduler->card_count];
    forget_absent_homes(scheduler);
}

static void announce(const scheduler *scheduler, const card *card, const work_item *item, const finding *found) {
    const family *family = scheduler->plan->families.items[item->family_index].family;
    text line = {0};
    text_printf(&line, "GPU %d: %s ", card->options.device, family->name);
    shape_format(family, &item->shape, &line);
    if (found->timing.samples > 0) {
        text_printf(&line, ": %.2f us, %zu new trials", found->timing.time_us, found->new_trials);
    } else {
        text_printf(&line, ": %s", found->note[0] ? found->note : "no result");
    }
    notify(scheduler, &line);
}

/* A visit that a stop cut short is made again when the night resumes. */
static bool take_finding(scheduler *scheduler, card *card, error *err) {
    work_item *visited = card->visiting;
    finding found;
    error failure;
    bool works = gpu_worker_receive(card, &found, &failure);
    if (*scheduler->options->tuning.stop) {
        visited->new_trials += found.new_trials;
        return true;
    }
    if (!works) {
        retire(scheduler, card, &failure);
        return true;
    }

    work_item_record(visited, &found, scheduler->plan->threshold);
    bool ok = save_checkpoint(scheduler, err);
    announce(scheduler, card, visited, &found);
    return ok;
}

/* *busy is false once no card has anything to do. */
static bool turn(scheduler *scheduler, bool *busy, error *err) {
    struct pollfd channels[MAX_DEVICES];
    bool ok = true;
    *busy = false;
    for (size_t i = 0; i < scheduler->card_count; i++) {
        card *card = &scheduler->cards[i];
        ok = ok && (card->visiting || *scheduler->options->tuning.stop || give_work(scheduler, card, err));
        channels[i] = (struct pollfd){.fd = card->visiting ? card->worker.channel : -1, .events = POLLIN};
        *busy |= card->visiting != NULL;
    }

    /* Backwards, because the last card takes the place of one that retires. */
    poll(channels, scheduler->card_count, *busy ? WORKER_POLL_MS : 0);
    for (size_t i = scheduler->card_count; ok && i-- > 0;) {
        card *card = &scheduler->cards[i];
        ok = !(card->visiting && channels[i].revents) || take_finding(scheduler, card, err);
    }
    return ok && (clock_now_s() - scheduler->saved_s < checkpoint_period_s || save_checkpoint(scheduler, err));
}

static bool keep_cards_busy(scheduler *scheduler, error *err) {
    const volatile sig_atomic_t *stop = scheduler->options->tuning.stop;
    sig_atomic_t *shared_stop = mmap(NULL, sizeof *stop, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared_stop == MAP_FAILED) {
        return error_out_of_memory(err);
    }
    enlist_cards(scheduler, shared_stop);

    bool ok = save_checkpoint(scheduler, err);
    for (bool busy = true; ok && busy && clock_now_s() < scheduler->end_s;) {
        *shared_stop = *stop;
        ok = turn(scheduler, &busy, err);
    }
    for (size_t i = 0; i < scheduler->card_count; i++) {
        gpu_worker_stop(&scheduler->cards[i]);
    }
    munmap(shared_stop, sizeof *stop);

    error second_failure;
    return save_checkpoint(scheduler, ok ? err : &second_failure) && ok &&
           (!*stop ||
            error_set(err, ERROR_UNAVAILABLE, "interrupted; what was measured is kept, and the same command resumes"));
}

/* Otherwise a host whose GPUs are always taken would pass for quiet. */
static void check_anything_was_done(const scheduler *scheduler) {
    const work_queue *queue = &scheduler->checkpoint.queue;
    int visits = 0;
    for (size_t i = 0; i < queue->count; i++) {
        visits += queue->items[i].visits;
    }
    if (queue->count > 0 && visits == 0 && scheduler->card_count > 0) {
        report_add_trouble(scheduler->report, "no shape was finished: the budget is too short, or the GPUs were taken");
    }
}

json_t *scheduler_run(const scheduler_options *options, error *err) {
    scheduler scheduler = {.options = options, .plan = options->plan};
    scheduler.checkpoint = (checkpoint){.subject = subject_of(options), .began_at = timestamp_now()};
    bool resumed = checkpoint_resume(options->checkpoint, &scheduler.checkpoint);
    scheduler.end_s = options->started_s + scheduler.plan->budget_s - scheduler.checkpoint.spent_s;
    if (resumed) {
        text message = {0};
        text_printf(&message, "resuming the night that began at %.19sZ, with %.0f s left",
                    timestamp_format(scheduler.checkpoint.began_at).text, fmax(0, scheduler.end_s - clock_now_s()));
        notify(&scheduler, &message);
    }

    scheduler.report = report_create(scheduler.plan, err);
    bool ok = scheduler.report && (resumed || build_work_queue(&scheduler, err)) && keep_cards_busy(&scheduler, err);
    if (ok) {
        check_anything_was_done(&scheduler);
        ok = report_add_night(scheduler.report, scheduler.plan, &scheduler.checkpoint, err);
    }
    free(scheduler.checkpoint.queue.items);
    if (!ok) {
        json_decref(scheduler.report);
    }
    return ok ? scheduler.report : NULL;
}
