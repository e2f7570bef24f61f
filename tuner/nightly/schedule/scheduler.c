#include "tuner/nightly/schedule/scheduler.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/chars.h"
#include "base/clock.h"
#include "base/version.h"
#include "db/store/timestamp.h"
#include "tuner/nightly/schedule/checkpoint.h"
#include "tuner/nightly/schedule/gpu_worker.h"
#include "tuner/nightly/schedule/priority.h"

/* Searches end early by this part of the budget, which is for their final rounds and for second timings. */
static const double closing_part = 0.15;
static const double longest_closing_s = 60;
static const double checkpoint_period_s = 10;

typedef struct {
    const scheduler_options *options;
    const nightly_plan *plan;
    checkpoint checkpoint;
    nightly_report *report;

    gpu_worker workers[MAX_DEVICES]; /* By device number. */
    size_t worker_count;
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

static bool is_first_of_its_model(const device_list *devices, size_t index) {
    for (size_t i = 0; i < index; i++) {
        if (gpu_is_same_model(&devices->cards[i].gpu, &devices->cards[index].gpu)) {
            return false;
        }
    }
    return true;
}

/* Which cards there are is left out: a task of Slurm may resume on another node. */
static digest digest_of_inputs(const scheduler_options *options) {
    const nightly_plan *plan = options->plan;
    text inputs = {0};
    text_printf(&inputs, "%s %zu %zu/%zu %a %a", TUNER_VERSION, sizeof(work_item), options->shard.index,
                options->shard.count, plan->budget_s, plan->threshold);
    for (size_t i = 0; i < plan->families.count; i++) {
        const planned_family *planned = &plan->families.items[i];
        text_printf(&inputs, "\n%s %d %d", planned->family->revision_id.hex, planned->l2, planned->lists_shapes);
        for (size_t j = 0; j < planned->shape_count; j++) {
            text_append_bytes(&inputs, &planned->shapes[j], sizeof(shape));
        }
        for (size_t j = 0; j < planned->range_count; j++) {
            text_append_bytes(&inputs, &planned->ranges[j], sizeof(shape_range));
        }
    }
    for (size_t i = 0; i < options->devices->count; i++) {
        const environment *card = &options->devices->cards[i];
        if (is_first_of_its_model(options->devices, i)) {
            text_printf(&inputs, "\n%s %d %s", card->gpu.name, card->gpu.sm_count, environment_fingerprint(card).hex);
        }
    }
    digest result = digest_of(text_string(&inputs), inputs.length);
    text_free(&inputs);
    return result;
}

static bool build_work_queue(scheduler *scheduler, error *err) {
    const scheduler_options *options = scheduler->options;
    store *store = store_open(options->tuning.database, STORE_WRITE, err);
    bool ok = store != NULL;
    for (size_t i = 0; ok && i < options->devices->count; i++) {
        ok = !is_first_of_its_model(options->devices, i) ||
             work_queue_add_model(&scheduler->checkpoint.queue, store, scheduler->plan, &options->devices->cards[i],
                                  options->misses, options->shard, err);
    }
    store_close(store);
    return ok;
}

static bool is_usable_with(const gpu_worker *worker, const gpu_worker *other) {
    return !other->dropped_out && gpu_is_same_model(&worker->card->gpu, &other->card->gpu);
}

static double end_of_searches_s(const scheduler *scheduler) {
    return scheduler->end_s - fmin(closing_part * scheduler->plan->budget_s, longest_closing_s);
}

static idle_gpu describe_card(const scheduler *scheduler, size_t device) {
    const gpu_worker *workers = scheduler->workers;
    idle_gpu idle = {.card = workers[device].card,
                     .search_left_s = end_of_searches_s(scheduler) - clock_now_s(),
                     .threshold = scheduler->plan->threshold};
    for (size_t i = 0; i < scheduler->worker_count; i++) {
        idle.model_card_count += is_usable_with(&workers[device], &workers[i]);
    }
    for (size_t i = device; i > 0 && is_usable_with(&workers[device], &workers[i - 1]); i--) {
        idle.neighbours_before++;
    }
    for (size_t i = device + 1; i < scheduler->worker_count && is_usable_with(&workers[device], &workers[i]); i++) {
        idle.neighbours_after++;
    }
    return idle;
}

/* An item whose baseline card cannot take it may be timed by any. One with more ranks than fit is skipped. */
static void fit_item_to_cards(const scheduler *scheduler, const idle_gpu *cards, work_item *item) {
    bool fits_any = false;
    bool fits_baseline = false;
    for (size_t i = 0; i < scheduler->worker_count; i++) {
        bool fits = !scheduler->workers[i].dropped_out && idle_gpu_fits(item, &cards[i]);
        fits_any |= fits;
        fits_baseline |= fits && string_equal(item->baseline_uuid, cards[i].card->uuid);
    }
    if (!fits_baseline) {
        item->baseline_uuid[0] = '\0';
    }
    if (!fits_any && item->ranks > 1 && item->attempts == 0) {
        item->next = WORK_NONE;
        snprintf(item->note, sizeof item->note, "this host has no %d neighbouring GPUs of that model", item->ranks);
    }
}

static void fit_items_to_cards(const scheduler *scheduler) {
    idle_gpu cards[MAX_DEVICES];
    for (size_t i = 0; i < scheduler->worker_count; i++) {
        cards[i] = describe_card(scheduler, i);
    }
    for (size_t i = 0; i < scheduler->checkpoint.queue.count; i++) {
        fit_item_to_cards(scheduler, cards, &scheduler->checkpoint.queue.items[i]);
    }
}

static void create_workers(scheduler *scheduler, const volatile sig_atomic_t *stop) {
    const device_list *devices = scheduler->options->devices;
    tuning_options options = scheduler->options->tuning;
    options.compile_workers = MAX(1, options.compile_workers / devices->count);
    options.stop = stop;
    options.on_progress = ignore_progress;

    for (; scheduler->worker_count < devices->count; scheduler->worker_count++) {
        options.device = (int)scheduler->worker_count;
        scheduler->workers[scheduler->worker_count] = (gpu_worker){.plan = scheduler->plan,
                                                                   .card = &devices->cards[scheduler->worker_count],
                                                                   .options = options,
                                                                   .run_began_at = scheduler->checkpoint.began_at};
    }
    fit_items_to_cards(scheduler);
}

static bool save_checkpoint(scheduler *scheduler, error *err) {
    const scheduler_options *options = scheduler->options;
    scheduler->saved_s = clock_now_s();
    scheduler->checkpoint.spent_s = scheduler->plan->budget_s - (scheduler->end_s - scheduler->saved_s);
    return (!options->on_checkpoint || options->on_checkpoint(options->context, err)) &&
           checkpoint_save(options->checkpoint, &scheduler->checkpoint, err);
}

/* Gets the cards from `first` on out of other workers' hands. False while any of them is in use. */
static bool release_cards(scheduler *scheduler, size_t first, int count) {
    bool all_free = true;
    for (size_t i = 0; i < first + (size_t)count; i++) {
        gpu_worker *other = &scheduler->workers[i];
        bool overlaps = i != first && other->held_cards > 0 && i + (size_t)other->held_cards > first;
        all_free &= !overlaps || !other->item;
        if (overlaps && !other->item) {
            gpu_worker_stop(other);
        }
    }
    return all_free;
}

/* Sets *chosen even where that item still has to wait for some of its cards. */
static bool offer_work(scheduler *scheduler, size_t device, work_item **chosen, error *err) {
    const work_queue *queue = &scheduler->checkpoint.queue;
    idle_gpu idle = describe_card(scheduler, device);
    work_item *item = *chosen = priority_choose(queue, &idle);
    if (!item || !release_cards(scheduler, device, item->ranks)) {
        return true;
    }
    double search_s = priority_search_s(queue, &idle, item);
    return gpu_worker_send(&scheduler->workers[device], item, search_s, end_of_searches_s(scheduler), err);
}

/* Cards that an item is waiting for get no other work, or one that needs all of them would never have its turn. */
static bool send_work(scheduler *scheduler, error *err) {
    size_t taken_until = 0;
    for (size_t device = 0; device < scheduler->worker_count; device++) {
        work_item *item = scheduler->workers[device].item;
        if (!item && !scheduler->workers[device].dropped_out && device >= taken_until) {
            TRY(offer_work(scheduler, device, &item, err));
        }
        taken_until = item ? MAX(taken_until, device + (size_t)item->ranks) : taken_until;
    }
    return true;
}

static void drop_card(scheduler *scheduler, gpu_worker *worker, const error *why) {
    text trouble = {0};
    text_printf(&trouble, "GPU %d (%s) dropped out: %s", worker->options.device, worker->card->uuid, why->message);
    report_add_trouble(scheduler->report, "%s", text_string(&trouble));
    notify(scheduler, &trouble);

    gpu_worker_stop(worker);
    worker->dropped_out = true;
    fit_items_to_cards(scheduler);
}

static void log_attempt(const scheduler *scheduler, const gpu_worker *worker, const work_item *item,
                        const attempt *found) {
    const family *family = scheduler->plan->families.items[item->family_index].family;
    text line = {0};
    text_printf(&line, "GPU %d: %s ", worker->options.device, family->name);
    work_item_format(item, family, &line);
    if (found->timing.samples > 0) {
        text_printf(&line, ": %.2f us, %zu new trials", found->timing.time_us, found->new_trials);
    } else {
        text_printf(&line, ": %s", found->note[0] ? found->note : "no result");
    }
    notify(scheduler, &line);
}

/* An attempt that a stop cut short is made again when the run resumes. */
static bool receive_attempt(scheduler *scheduler, gpu_worker *worker, error *err) {
    work_item *item = worker->item;
    attempt found;
    error failure;
    bool works = gpu_worker_receive(worker, &found, &failure);
    if (*scheduler->options->tuning.stop) {
        item->new_trials += found.new_trials;
        return true;
    }
    if (!works) {
        drop_card(scheduler, worker, &failure);
        return true;
    }

    work_item_record(item, &found, scheduler->plan->threshold);
    bool ok = save_checkpoint(scheduler, err);
    log_attempt(scheduler, worker, item, &found);
    return ok;
}

/* *busy is false once no card has anything to do. */
static bool run_one_step(scheduler *scheduler, bool *busy, error *err) {
    TRY(*scheduler->options->tuning.stop || send_work(scheduler, err));

    struct pollfd channels[MAX_DEVICES];
    *busy = false;
    for (size_t i = 0; i < scheduler->worker_count; i++) {
        const gpu_worker *worker = &scheduler->workers[i];
        channels[i] = (struct pollfd){.fd = worker->item ? worker->process.channel : -1, .events = POLLIN};
        *busy |= worker->item != NULL;
    }

    poll(channels, scheduler->worker_count, *busy ? WORKER_POLL_MS : 0);
    for (size_t i = 0; i < scheduler->worker_count; i++) {
        gpu_worker *worker = &scheduler->workers[i];
        TRY(!worker->item || !channels[i].revents || receive_attempt(scheduler, worker, err));
    }
    return clock_now_s() - scheduler->saved_s < checkpoint_period_s || save_checkpoint(scheduler, err);
}

static bool run_workers(scheduler *scheduler, error *err) {
    const volatile sig_atomic_t *stop = scheduler->options->tuning.stop;
    sig_atomic_t *shared_stop = mmap(NULL, sizeof *stop, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared_stop == MAP_FAILED) {
        return error_out_of_memory(err);
    }
    create_workers(scheduler, shared_stop);

    bool ok = save_checkpoint(scheduler, err);
    for (bool busy = true; ok && busy && clock_now_s() < scheduler->end_s;) {
        *shared_stop = *stop;
        ok = run_one_step(scheduler, &busy, err);
    }
    for (size_t i = 0; i < scheduler->worker_count; i++) {
        gpu_worker_stop(&scheduler->workers[i]);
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
    bool any_waits = false;
    bool any_done = false;
    for (size_t i = 0; i < queue->count; i++) {
        any_waits |= queue->items[i].next != WORK_NONE;
        any_done |= queue->items[i].attempts > 0;
    }
    if (any_waits && !any_done && scheduler->report->troubles.count == 0) {
        report_add_trouble(scheduler->report, "no shape was finished: the budget is too short, or the GPUs were taken");
    }
}

static void fill_report(const scheduler *scheduler) {
    nightly_report *report = scheduler->report;
    report->started_at = scheduler->checkpoint.began_at;
    report->finished_at = timestamp_now();
    report->elapsed_s = scheduler->checkpoint.spent_s;
    report->budget_s = scheduler->plan->budget_s;
    report->threshold = scheduler->plan->threshold;

    check_anything_was_done(scheduler);
    for (size_t i = 0; i < scheduler->checkpoint.queue.count; i++) {
        const work_item *item = &scheduler->checkpoint.queue.items[i];
        work_item_report(item, scheduler->plan->families.items[item->family_index].family, report);
    }
}

bool scheduler_run(const scheduler_options *options, nightly_report *report, error *err) {
    scheduler scheduler = {.options = options, .plan = options->plan, .report = report};
    scheduler.checkpoint = (checkpoint){.inputs = digest_of_inputs(options), .began_at = timestamp_now()};
    bool resumed = checkpoint_resume(options->checkpoint, &scheduler.checkpoint);
    scheduler.end_s = options->started_s + scheduler.plan->budget_s - scheduler.checkpoint.spent_s;
    if (resumed) {
        text message = {0};
        text_printf(&message, "resuming the night that began at %.19sZ, with %.0f s left",
                    timestamp_format(scheduler.checkpoint.began_at).text, fmax(0, scheduler.end_s - clock_now_s()));
        notify(&scheduler, &message);
    }

    bool ok = (resumed || build_work_queue(&scheduler, err)) && run_workers(&scheduler, err);
    if (ok) {
        fill_report(&scheduler);
    }
    free(scheduler.checkpoint.queue.items);
    return ok;
}
