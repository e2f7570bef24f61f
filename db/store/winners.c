#include "db/store/winners.h"

#include "db/store/decision_rows.h"
#include "db/store/entities.h"
#include "db/store/records.h"
#include "db/store/selection.h"
#include "kernels/model/config.h"
#include "kernels/plan/fingerprint.h"

const char *const decision_kind_names[DECISION_KIND_COUNT] = {"won", "retimed", "failed", "pinned", "unpinned"};

typedef struct {
    l2_state l2;
    interconnect link;
    winner *found;
} winner_search;

static bool keep_preferred(const winner *winner, void *context, error *err) {
    (void)err;
    const winner_search *search = context;
    if (winner->l2 != search->l2 || (search->link != INTERCONNECT_NONE && winner->interconnect != search->link)) {
        return true;
    }
    bool is_stronger = winner->interconnect < search->found->interconnect;
    if (search->found->decision_id == 0 || (winner->exists == search->found->exists ? is_stronger : winner->exists)) {
        *search->found = *winner;
    }
    return true;
}

bool winners_get_over(store *store, const problem *problem, l2_state l2, interconnect link, winner *result,
                      error *err) {
    *result = (winner){0};
    int64_t problem_id = 0;
    TRY(entities_find_problem(store, problem, &problem_id, err));
    return problem_id == 0 || selection_visit(store, problem->family, &(problem_ids){&problem_id, 1, 1}, keep_preferred,
                                              &(winner_search){l2, link, result}, err);
}

bool winners_get(store *store, const problem *problem, l2_state l2, winner *result, error *err) {
    return winners_get_over(store, problem, l2, INTERCONNECT_NONE, result, err);
}

bool winners_load(store *store, const family *family, int64_t decision_id, winner *result, error *err) {
    *result = (winner){0};
    decision_reader reader = {.family = family};
    rows rows = sql_rows(store, SQL(SELECT_DECISION "FROM decision_details WHERE id = ?", value_int(decision_id)), err);
    if (rows_next(&rows)) {
        decision_read(&reader, &rows, result);
    }
    decision_reader_free(&reader);
    return rows_close(&rows);
}

json_t *winners_load_profile(store *store, int64_t decision_id, error *err) {
    json_t *row =
        sql_one(store, SQL("SELECT profile AS 'profile:json' FROM decisions WHERE id = ?", value_int(decision_id)),
                "decision", err);
    json_t *profile = json_incref(json_object_get(row, "profile"));
    json_decref(row);
    return profile;
}

bool variant_holds(const problem *problem, const config *config, const digest *revision, const digest *variant) {
    if (!variant->hex[0] || digest_equal(revision, &problem->family->revision_id)) {
        return true;
    }
    digest today;
    error ignored;
    return variant_fingerprint(problem, config, &today, &ignored) && digest_equal(&today, variant);
}

bool winner_variant_holds(const winner *winner, const family *family) {
    bool has_no_code = family->steps.count == 0 && !winner->environment.hex[0];
    return has_no_code || variant_holds(&(problem){family, winner->shape, winner->gpu}, &winner->config,
                                        &winner->revision, &winner->variant);
}

typedef struct {
    l2_state l2;
    winner_visitor *visitor;
    void *context;
} winner_filter;

static bool visit_if_wanted(const winner *winner, void *context, error *err) {
    const winner_filter *filter = context;
    return !winner->exists || winner->l2 != filter->l2 || filter->visitor(winner, filter->context, err);
}

bool winners_visit(store *store, const family *family, l2_state l2, winner_visitor *visitor, void *context,
                   error *err) {
    return selection_visit(store, family, NULL, visit_if_wanted, &(winner_filter){l2, visitor, context}, err);
}

static bool decide(const run *run, const decision *decision, error *err) {
    const trial *trial = decision->trial;
    problem problem = {.family = run->family, .shape = trial->shape};
    int64_t problem_id = 0;
    winner incumbent;
    TRY(entities_load_gpu(run->store, run->gpu_id, &problem.gpu, err));
    TRY(records_put_problem(run, &trial->shape, &problem_id, err));
    TRY(winners_get_over(run->store, &problem, trial->l2, run->interconnect, &incumbent, err));

    bool is_incumbent = incumbent.exists && config_equal(&incumbent.config, &trial->config);
    bool passes_again = is_incumbent && decision->kind != DECISION_FAILED;
    decision_record record = {
        .decision = *decision,
        .verified = trial->outcome == OUTCOME_OK,
        .pinned = decision->kind == DECISION_PINNED ||
                  (passes_again && incumbent.pinned && decision->kind != DECISION_UNPINNED),
    };
    if (!decision->evidence && passes_again && digest_equal(&incumbent.variant, &trial->variant)) {
        record.decision.evidence = &incumbent.evidence;
    }
    TRY(sql_integer(run->store, SQL("SELECT at FROM decisions WHERE id = ?", value_int(decision->replaces)),
                    &record.replaces_at, err));
    TRY(records_date_decision(run->store, problem_id, &record.at, err));

    int64_t id = 0;
    TRY(records_add_decision(run, problem_id, &record, &id, err));
    TRY(records_add_verdict(run, problem_id, trial, record.at, err));
    return selection_update(run->store, run->family, &(problem_ids){&problem_id, 1, 1}, err);
}

bool winners_decide(const run *run, const decision *decision, error *err) {
    bool passed = decision->trial->outcome == OUTCOME_OK;
    if (passed == (decision->kind == DECISION_FAILED)) {
        return error_set(err, ERROR_INVALID, "a trial that ended as \"%s\" cannot be recorded as \"%s\"",
                         outcome_names[decision->trial->outcome], decision_kind_names[decision->kind]);
    }
    return run_begin_writing(run, err) && store_end(run->store, decide(run, decision, err), err);
}
