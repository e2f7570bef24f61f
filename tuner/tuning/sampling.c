#include "tuner/tuning/sampling.h"

#include <stdlib.h>

#include "base/clock.h"
#include "tuner/tuning/shape_run.h"

enum {
    LEADERS_OF_A_SAMPLE = 3
};

/* A failure that another process may have caused is no result. */
static bool list_times(const shape_run *shape_run, cross_time_list *times, error *err) {
    for (size_t i = 0; i < shape_run->trials.entries.count; i++) {
        const cached_trial *entry = shape_run->trials.entries.items[i];
        bool passed = entry->outcome == OUTCOME_OK;
        TRY((!passed && entry->timing.disturbed) ||
            array_push(times, ((cross_time){entry->config, passed ? entry->timing.time_us : 0}), err));
    }
    return true;
}

static bool compare_with_first(shape_run *shape_run, const sample_request *request, double *gain, error *err) {
    const cached_trial *first =
        request->config_count > 0 ? trial_cache_find(&shape_run->trials, request->configs) : NULL;
    const cached_trial *fastest = shape_run_fastest(shape_run, NULL, NULL);
    if (!first || first->outcome != OUTCOME_OK || *shape_run->options->stop ||
        fastest->timing.time_us * request->least_gain >= first->timing.time_us) {
        return true;
    }
    shape_run->baseline = request->configs;
    shape_run->most_leaders = LEADERS_OF_A_SAMPLE;
    return shape_run_compare(shape_run, gain, err);
}

static bool take_sample(shape_run *shape_run, const sample_request *request, sample *result, error *err) {
    bool searches = request->search.seconds > 0;
    TRY(shape_run_gather(shape_run, searches, err));
    TRY(!searches || shape_run_reject_odd_default(shape_run, &(bool){false}, err));
    TRY(request->least_gain == 0 || compare_with_first(shape_run, request, &result->gain, err));
    return list_times(shape_run, &result->times, err);
}

bool tuning_sample(tuning *tuning, const sample_request *request, sample *result, error *err) {
    *result = (sample){.gain = 1};
    shape_run shape_run = shape_run_begin(tuning, &request->shape, request->search, &result->report);
    shape_run.sample = request;
    bool ok = take_sample(&shape_run, request, result, err);
    shape_run_end(&shape_run);
    return ok;
}

bool tuning_prepare_sample(tuning *tuning, const sample_request *request, error *err) {
    tuning_report unused;
    shape_run shape_run = shape_run_begin(tuning, &request->shape, request->search, &unused);
    for (size_t i = 0; i < request->config_count; i++) {
        TRY(shape_run_prepare_checks(&shape_run, &request->configs[i], false, err));
    }
    return true;
}

bool tuning_prepare_checks(tuning *tuning, const shape *shape, const config *config, error *err) {
    tuning_report unused;
    shape_run shape_run = shape_run_begin(tuning, shape, (tuning_budget){0}, &unused);
    return shape_run_prepare_checks(&shape_run, config, true, err);
}

bool tuning_confirm(tuning *tuning, const shape *shape, const config *config, const evidence *earned,
                    tuning_report *report, error *err) {
    shape_run shape_run = shape_run_begin(tuning, shape, (tuning_budget){0}, report);
    sample_request request = {*shape, config, .config_count = 1};
    shape_run.sample = &request;
    shape_run.baseline = config;
    shape_run.earned = earned;
    shape_run.most_leaders = 0;

    bool ok = shape_run_gather(&shape_run, false, err) && shape_run_decide(&shape_run, err);
    shape_run_end(&shape_run);
    return ok;
}

bool tuning_extend(tuning *tuning, const shape *shape, const config *config, double deadline_s, evidence *evidence,
                   extension *result, tuning_report *report, error *err) {
    shape_run shape_run = shape_run_begin(tuning, shape, (tuning_budget){0}, report);
    bool ok = shape_run_extend_evidence(&shape_run, config, deadline_s, evidence, result, err);
    report->checking_s = clock_now_s() - shape_run.started_s;
    shape_run_end(&shape_run);
    return ok;
}
