/* Puts a variant that is about to win through the costly checks of tuner/verify, and acts on what they find. */
#include <math.h>
#include <string.h>

#include "base/chars.h"
#include "base/clock.h"
#include "db/store/trials.h"
#include "kernels/model/config.h"
#include "kernels/plan/fingerprint.h"
#include "tuner/tuning/checker.h"
#include "tuner/verify/reach/advice.h"
#include "tuner/verify/reach/alignment.h"
#include "tuner/verify/reach/other_shapes.h"
#include "tuner/verify/reach/range.h"

static const double default_check_time_s = 1.2;
static const double least_share_for_shapes = 0.25; /* Of that time, however long the other checks took. */
static const double runs_of_a_slow_kernel = 50;    /* It gets the time of as many. */
static const double longest_wait_for_delays_s = 10;

static bool run_check(checker *checker, check_id id, check_reply *reply, error *err) {
    check_request request = {
        .shape = checker->runner.problem.shape, .checks = CHECK_BIT(id), .seconds = checker->allowed_s};
    request.is_optional = request.checks & checks_for(FOR_DELAYED_CODE);
    return checker->runner.run(checker, &request, reply, err);
}

/* A variant whose worker was killed from outside is not stored as failing, but has not earned a win either. */
static bool disqualify(shape_run *shape_run, trial *failed, const check_reply *reply, error *err) {
    failed->outcome = reply->outcome;
    failed->timing = (timing){.disturbed = reply->was_killed};
    string_copy(failed->detail, sizeof failed->detail, reply->detail);

    remark *caught =
        reply->was_killed ? NULL : shape_run_remark(shape_run, REMARK_CAUGHT, &failed->config, reply->detail);
    if (caught) {
        caught->outcome = reply->outcome;
    }
    return shape_run_disqualify(shape_run, failed, err);
}

/* Variants share their code, and so their faults. One check of each is cheaper than a final for each. */
static bool screen_successors(checker successor, check_id id, error *err) {
    shape_run *shape_run = successor.shape_run;
    successor.runner.context = &successor;
    for (const cached_trial *next = NULL; (next = shape_run_fastest(shape_run, NULL, NULL));) {
        trial screened = shape_run_new_trial(shape_run, &next->config, &next->variant);
        cached_trial_copy(next, &screened);
        successor.runner.config = next->config;
        successor.runner.deadline_s = clock_now_s() + longest_wait_for_delays_s;

        check_reply reply;
        TRY(run_check(&successor, id, &reply, err));
        if (reply.verdict != VERDICT_FAILED) {
            break;
        }
        TRY(disqualify(shape_run, &screened, &reply, err));
    }
    return true;
}

static bool run_checks(checker *checker, check_occasion occasion, trial *won, error *err) {
    shape_run *shape_run = checker->shape_run;
    for (check_id id = 0; id < CHECK_COUNT && won->outcome == OUTCOME_OK; id++) {
        check_reply reply = {0};
        TRY(!(checks_for(occasion) & CHECK_BIT(id)) || run_check(checker, id, &reply, err));
        if (reply.verdict == VERDICT_FAILED || reply.was_killed) {
            TRY(disqualify(shape_run, won, &reply, err));
            TRY(reply.was_killed || screen_successors(*checker, id, err));
        } else if (reply.detail[0]) {
            error skipped;
            error_set(&skipped, ERROR_INVALID, "the check of %s was skipped: %s", check_title(id), reply.detail);
            shape_run_remark(shape_run, REMARK_SKIPPED_CHECK, NULL, skipped.message);
        }
    }
    return true;
}

static void report_shape(const checker *checker, remark_kind kind, const config *config, const shape_failure *failure) {
    const family *family = checker->runner.problem.family;
    remark *added = shape_run_remark(checker->shape_run, kind, config, failure->reply.detail);
    if (!added) {
        return;
    }
    char *advice = strstr(added->detail, ". If that is padding"); /* It was none at the tuned shape. */
    if (advice) {
        *advice = '\0';
    }
    added->shape = failure->shape;
    added->outcome = failure->reply.outcome;

    text constraint = {0};
    if (failure->condition[0]) {
        advice_spell_constraint(family, config ? config : &family->default_config, failure->condition, &constraint);
    }
    string_copy(added->constraint, sizeof added->constraint, text_string(&constraint));
    text_free(&constraint);
}

static bool record_failure(const checker *checker, const config *config, const shape_failure *failure, outcome outcome,
                           error *err) {
    const shape_run *shape_run = checker->shape_run;
    problem there = {shape_run->problem.family, failure->shape, shape_run->problem.gpu};
    trial failed = {.shape = failure->shape, .config = *config, .l2 = shape_run->options->l2, .outcome = outcome};
    string_copy(failed.detail, sizeof failed.detail, failure->reply.detail);
    return variant_fingerprint(&there, config, &failed.variant, err) && trials_add(shape_run->run, &failed, err);
}

/*
 * The lookup serves what is on record as wrong or crashed only at the very shapes where it passed. So a shape that is
 * merely too large is recorded as a limit, and the winner's evidence keeps it from larger ones.
 *
 * The default answers without evidence, so only the stricter record holds it back. A default that is the reference is
 * spared that where 32-bit indices end, or most families would lose their fallback at all shapes.
 */
static bool act_on_failure(const checker *checker, const range_failures *failures, error *err) {
    const shape_failure *failure = &failures->first;
    const problem *tuned = &checker->runner.problem;
    const config *fallback = problem_default(&(problem){tuned->family, failure->shape, tuned->gpu});
    bool is_reference = failure->reply.verdict == VERDICT_DEFAULT_FAILED;
    const config *culprit = is_reference ? fallback : &checker->runner.config;

    shape_size size;
    other_shape_measure(&checker->runner, &failure->shape, &size);
    if (failures->too_large && is_reference && size.elements > INT32_MAX) {
        report_shape(checker, REMARK_UNCHECKED_SHAPE, NULL, failure);
        return record_failure(checker, culprit, failure, OUTCOME_OVER_LIMIT, err);
    }
    if (failures->too_large && !config_equal(culprit, fallback)) {
        report_shape(checker, REMARK_RANGE_ENDS, culprit, failure);
        return record_failure(checker, culprit, failure, OUTCOME_OVER_LIMIT, err);
    }
    report_shape(checker, REMARK_OWN_SHAPE_ONLY, culprit, failure);
    outcome outcome = failure->reply.outcome == OUTCOME_TIMEOUT ? OUTCOME_CRASHED : failure->reply.outcome;
    return record_failure(checker, culprit, failure, outcome, err);
}

static bool find_range(checker *checker, evidence *evidence, bool *failed_somewhere, error *err) {
    range_failures failures;
    checker->runner.deadline_s =
        fmax(checker->runner.deadline_s, clock_now_s() + least_share_for_shapes * checker->allowed_s);
    TRY(range_find(&checker->runner, evidence, &failures, err));

    if (failures.unchecked.reply.verdict == VERDICT_INCONCLUSIVE) {
        report_shape(checker, REMARK_UNCHECKED_SHAPE, NULL, &failures.unchecked);
    }
    if (failures.too_short.reply.verdict == VERDICT_FAILED) {
        report_shape(checker, REMARK_TOO_SHORT, &checker->runner.config, &failures.too_short);
    }
    *failed_somewhere =
        failures.first.reply.verdict == VERDICT_FAILED || failures.too_short.reply.verdict == VERDICT_FAILED;
    return !verdict_is_failure(failures.first.reply.verdict) || act_on_failure(checker, &failures, err);
}

/* Other shapes get the default in the winner's place. Only a failure of it is kept, since it has no evidence. */
static bool check_default(checker fallback, error *err) {
    const config *config = problem_default(&fallback.runner.problem);
    const cached_trial *entry = trial_cache_find(&fallback.shape_run->trials, config);
    if (config_equal(config, &fallback.runner.config) || !entry || entry->outcome != OUTCOME_OK) {
        return true;
    }
    fallback.runner.context = &fallback;
    fallback.runner.config = *config;
    fallback.runner.run_s = 1e-6 * entry->timing.time_us;

    trial served = shape_run_new_trial(fallback.shape_run, config, &entry->variant);
    cached_trial_copy(entry, &served);
    TRY(run_checks(&fallback, FOR_WINNERS, &served, err));

    evidence unused = {0};
    return served.outcome != OUTCOME_OK || find_range(&fallback, &unused, &(bool){false}, err);
}

static bool has_been_checked(const shape_run *shape_run, const trial *won) {
    const winner *incumbent = &shape_run->incumbent;
    digest here = environment_fingerprint(measurer_environment(shape_run->measurer));
    return incumbent->exists && incumbent->evidence.checks_version >= CHECKS_VERSION && !shape_run->options->fresh &&
           shape_run->options->check_time_s == 0 && config_equal(&incumbent->config, &won->config) &&
           digest_equal(&incumbent->revision, &shape_run->problem.family->revision_id) &&
           digest_equal(&incumbent->environment, &here);
}

/* The delayed build compiles meanwhile, and comes last. A failure before it spares the others. */
static bool check(checker *checker, trial *won, evidence *evidence, error *err) {
    TRY(checker_prepare(checker, &won->shape, true, err));
    TRY(run_checks(checker, FOR_WINNERS, won, err));
    if (won->outcome != OUTCOME_OK) {
        return true;
    }

    bool failed_somewhere = false;
    evidence->checks_version = CHECKS_VERSION;
    TRY(alignments_find(&checker->runner, evidence->alignments, err));
    TRY(find_range(checker, evidence, &failed_somewhere, err));
    TRY(!failed_somewhere || check_default(*checker, err));

    checker->runner.deadline_s = fmax(checker->runner.deadline_s, clock_now_s() + longest_wait_for_delays_s);
    return run_checks(checker, FOR_DELAYED_CODE, won, err);
}

typedef struct {
    const check_runner *runner;
    const evidence *before;
    evidence after;
    bool takes_in_a_failure;
} widening;

/* A launch that its plan alone rules out is ruled out by the lookup too. */
static bool look_for_failure(const shape *shape, outcome outcome, void *context, error *err) {
    (void)outcome;
    (void)err;
    widening *own = context;
    const family *family = own->runner->problem.family;
    shape_size size;
    own->takes_in_a_failure |= evidence_includes(family, &own->after, shape) &&
                               !evidence_includes(family, own->before, shape) &&
                               other_shape_measure(own->runner, shape, &size);
    return true;
}

/* Leaves the reply as it is if the evidence may not grow that way. */
static bool extend(checker *checker, check_request request, evidence *evidence, check_reply *reply, error *err) {
    const check_runner *runner = &checker->runner;
    widening widening = {.runner = runner, .before = evidence};
    if (!evidence_widened(runner->problem.family, evidence, &request.shape, &widening.after)) {
        return true;
    }
    TRY(trials_visit_failures(checker->shape_run->run, &runner->config, look_for_failure, &widening, err));
    return widening.takes_in_a_failure || range_extend(runner, request, evidence, reply, err);
}

bool shape_run_extend_evidence(shape_run *shape_run, const config *config, double deadline_s, evidence *evidence,
                               extension *result, error *err) {
    checker checker;
    checker_begin(&checker, shape_run, config, 0, deadline_s - clock_now_s());
    check_request request = other_shape_request(&checker.runner, &shape_run->problem.shape);
    shape_failure failure = {.shape = request.shape, .reply.verdict = VERDICT_NOT_RUN};
    TRY(extend(&checker, request, evidence, &failure.reply, err));

    const check_reply *reply = &failure.reply;
    *result = reply->verdict == VERDICT_PASSED                           ? EXTENSION_PASSED
              : verdict_is_failure(reply->verdict) || reply->cost_worker ? EXTENSION_FAILED
                                                                         : EXTENSION_UNTRIED;
    if (reply->verdict != VERDICT_FAILED || reply->is_near_miss || reply->outcome == OUTCOME_TIMEOUT) {
        return true;
    }
    report_shape(&checker, REMARK_RANGE_ENDS, config, &failure);
    return record_failure(&checker, config, &failure, OUTCOME_OVER_LIMIT, err);
}

/* The final has verified it here, but only with the buffers at their best alignment. */
static bool reuse_evidence(checker *checker, evidence *evidence, bool *is_reused, error *err) {
    const shape_run *shape_run = checker->shape_run;
    const problem *problem = &shape_run->problem;
    *is_reused = shape_run->earned && config_equal(shape_run->baseline, &checker->runner.config);
    if (!*is_reused) {
        return true;
    }

    *evidence = *shape_run->earned;
    check_request request = {.shape = problem->shape, .checks = checks_for(FOR_TRIALS)};
    check_reply reply;
    TRY(evidence_includes(problem->family, evidence, &problem->shape) ||
        extend(checker, request, evidence, &reply, err));
    *is_reused = evidence_includes(problem->family, evidence, &problem->shape);
    return true;
}

static bool find_evidence(checker *checker, trial *won, evidence *result, error *err) {
    shape_run *shape_run = checker->shape_run;
    bool is_reused = false;
    TRY(reuse_evidence(checker, result, &is_reused, err));
    if (is_reused) {
        return true;
    }

    *result = (evidence){0};
    bool ok = check(checker, won, result, err);
    if (!shape_run->sample) {
        compile_pool_drop_queue(shape_run->pool);
    }
    return ok;
}

bool shape_run_check_winner(shape_run *shape_run, trial *won, error *err) {
    bool has_earned = shape_run->earned && config_equal(shape_run->baseline, &won->config);
    if (!has_earned && has_been_checked(shape_run, won)) {
        shape_run->report->evidence = shape_run->incumbent.evidence;
        return true;
    }

    double started_s = clock_now_s();
    double run_s = 1e-6 * won->timing.time_us;
    double allowed_s = shape_run->options->check_time_s > 0 ? shape_run->options->check_time_s
                                                            : fmax(default_check_time_s, runs_of_a_slow_kernel * run_s);
    checker checker;
    checker_begin(&checker, shape_run, &won->config, run_s, allowed_s);
    bool ok = find_evidence(&checker, won, &shape_run->report->evidence, err);
    shape_run->report->checking_s += clock_now_s() - started_s;
    return ok;
}
