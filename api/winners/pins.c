#include "api/winners/pins.h"

#include "db/store/history.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

const char *const pin_action_names[PIN_ACTION_COUNT] = {"pin", "unpin", "rollback"};

static bool decide(store *store, const problem *problem, const winner_selector *selector, pin_change change,
                   error *err) {
    if (change.action == PIN_CLEAR) {
        return history_unpin(store, problem, selector->l2, selector->link, err);
    }
    if (change.action == PIN_ROLL_BACK) {
        return history_roll_back(store, problem, selector->l2, selector->link, err);
    }

    config wanted;
    if (change.config && !config_parse_for(problem, change.config, &wanted, err)) {
        return error_blame(err, "config");
    }
    return history_pin(store, problem, selector->l2, selector->link, change.config ? &wanted : NULL, err);
}

/* One transaction, so that an error always means that nothing has changed, and the request may be repeated. */
static bool decide_and_read(store *store, const problem *problem, const winner_selector *selector, pin_change change,
                            winner *result, error *err) {
    TRY(store_begin(store, STORE_WRITE, err));
    bool ok = decide(store, problem, selector, change, err) || shape_blame(problem->family, &problem->shape, err);
    ok = ok && winners_get_over(store, problem, selector->l2, selector->link, result, err);
    return store_end(store, ok, err);
}

json_t *pins_apply(store *store, const family *family, const winner_selector *selector, pin_change change, error *err) {
    problem problem = {.family = family};
    winner now = {0};
    TRY_OR(selector_parse_shape(family, selector, &problem.shape, err), return NULL);
    TRY_OR(selector_find_gpu(store, selector, &problem.gpu, err), return NULL);
    TRY_OR(decide_and_read(store, &problem, selector, change, &now, err), return NULL);

    json_t *result =
        json_pack("{ss ss so so so sb}", "family", family->name, "gpu", problem.gpu.name, "shape",
                  shape_to_json(family, &problem.shape), "config", config_to_json(family, &now.config), "time_us",
                  now.timing.time_us > 0 ? json_real(now.timing.time_us) : json_null(), "pinned", now.pinned);
    if (!result) {
        error_out_of_memory(err);
    }
    return result;
}
