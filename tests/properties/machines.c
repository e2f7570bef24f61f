#include "tests/properties/machines.h"

#include <string.h>

#include "db/store/history.h"
#include "db/store/reports.h"
#include "db/store/timestamp.h"
#include "kernels/model/config.h"
#include "tests/db/fixture.h"
#include "tests/properties/families.h"

static const char *const texts[] = {"", "error: \"<script>\" */\n\t\\ \xC2\xB5", "'); DROP TABLE trials; --"};

static subject draw_subject(rng *rng, family *family) {
    subject drawn = {.family = family};
    for (size_t i = 0; i < COUNT_OF(drawn.shapes); i++) {
        drawn.shapes[i] = draw_shape(rng, family);
    }
    for (size_t i = 0; i < COUNT_OF(drawn.configs); i++) {
        drawn.configs[i] = draw_config(rng, family);
    }
    return drawn;
}

fleet fleet_create(rng *rng, bool orderly) {
    fleet made = {.rng = rng, .folder = test_folder(), .orderly = orderly};
    made.subjects[0] = draw_subject(rng, draw_family(rng, "drawn"));
    made.subjects[1] = draw_subject(rng, fixture_tile(made.folder));
    made.subjects[1].configs[0] = made.subjects[1].family->default_config; /* Legal at any shape. */
    made.subjects[2] = made.subjects[1];
    made.subjects[2].family = orderly ? fixture_tile(made.folder) : fixture_tile_with(made.folder, "// second", "");
    return made;
}

void fleet_free(fleet *fleet) {
    for (size_t i = 0; i < COUNT_OF(fleet->subjects); i++) {
        family_free(fleet->subjects[i].family);
    }
}

const char *fleet_new_database(fleet *fleet) {
    return test_format("%s/%d.db", fleet->folder, fleet->database_count++);
}

static environment draw_environment(const fleet *fleet) {
    rng *rng = fleet->rng;
    environment drawn = draw_one_in(rng, 3) ? fixture_environment("\"GPU's\" */ <b> =1+1 \xC2\xB5", 80, 108) : H100;
    drawn.sm_clock_mhz = draw_between(rng, 0, 2000);
    drawn.memory_clock_mhz = draw_between(rng, 0, 3000);
    drawn.power_limit_w = draw_between(rng, 0, 700);
    string_copy(drawn.uuid, sizeof drawn.uuid, test_format("GPU-%d", draw_between(rng, 0, 9)));
    if (!fleet->orderly) {
        drawn.interconnect = (interconnect)rng_below(rng, INTERCONNECT_SHARED_GPU);
        drawn.method = (timing_method)rng_below(rng, TIMING_METHOD_COUNT);
        string_copy(drawn.driver, sizeof drawn.driver, draw_one_in(rng, 2) ? "580.1" : "590.2");
    }
    return drawn;
}

static trial draw_trial(const fleet *fleet, const run *run, const shape *shape, const config *config) {
    rng *rng = fleet->rng;
    const char *place = typed_shape(run->family, shape);
    const char *choice = typed_config(run->family, config);
    const char *both = test_format("%s %s", place, choice);
    bool fails = fleet->orderly ? digest_of(both, strlen(both)).hex[0] < '4' : draw_one_in(rng, 4);
    outcome ending = (outcome)(fails ? draw_between(rng, OUTCOME_WRONG, OUTCOME_TIMEOUT) : OUTCOME_OK);

    trial drawn = fixture_trial(run, place, choice, ending, 1e-3 / (1 - rng_uniform(rng)));
    drawn.l2 = draw_one_in(rng, 4) ? L2_WARM : L2_COLD;
    drawn.timing.disturbed = draw_one_in(rng, 4);
    drawn.registers = draw_between(rng, 0, 255);
    drawn.spill_bytes = draw_between(rng, 0, 4096);
    string_copy(drawn.detail, sizeof drawn.detail, draw_from(rng, texts));
    return drawn;
}

static json_t *draw_object(rng *rng) {
    double fraction = rng_uniform(rng);
    return json_pack("{s:f, s:[s, n, b]}", "share", fraction, "notes", draw_from(rng, texts), true);
}

/* What a tuner might make of the trial. */
static void decide(const fleet *fleet, const run *run, const problem *problem, const trial *trial) {
    error err;
    winner incumbent;
    assert_ok(winners_get_over(run->store, problem, trial->l2, run->interconnect, &incumbent, &err), err);
    bool is_incumbent = incumbent.exists && config_equal(&incumbent.config, &trial->config);
    bool passed = trial->outcome == OUTCOME_OK;
    if (is_incumbent ? fleet->orderly : !passed) {
        return;
    }

    json_t *profile = draw_one_in(fleet->rng, 2) ? draw_object(fleet->rng) : NULL;
    decision_kind kind = !passed ? DECISION_FAILED : is_incumbent ? DECISION_RETIMED : DECISION_WON;
    decision made = {.kind = kind, trial, incumbent.decision_id, rng_uniform(fleet->rng), profile};
    assert_ok(winners_decide(run, &made, &err), err);
    json_decref(profile);
}

/* As with a person's attempts, many are refused. */
static void try_a_pin_command(rng *rng, store *store, const problem *problem, const trial *trial) {
    error refusal = {0};
    int kind = draw_between(rng, 0, 2);
    bool ok = kind == 0   ? history_pin(store, problem, trial->l2, INTERCONNECT_NONE, &trial->config, &refusal)
              : kind == 1 ? history_unpin(store, problem, trial->l2, INTERCONNECT_NONE, &refusal)
                          : history_roll_back(store, problem, trial->l2, INTERCONNECT_NONE, &refusal);
    assert_ok(ok || refusal.code != ERROR_SYSTEM, refusal);
}

/* False if no configuration was legal. */
static bool draw_results(const fleet *fleet, const subject *subject, const run *run, const gpu_model *gpu) {
    rng *rng = fleet->rng;
    bool any = false;
    for (int left = draw_between(rng, 1, 25); left > 0; left--) {
        problem problem = {subject->family, draw_from(rng, subject->shapes), *gpu};
        config config = draw_from(rng, subject->configs);
        if (!problem_allows(&problem, &config, NULL)) {
            continue;
        }

        any = true;
        error err;
        trial trial = draw_trial(fleet, run, &problem.shape, &config);
        assert_ok(trials_add(run, &trial, &err), err);
        if (draw_one_in(rng, 2)) {
            decide(fleet, run, &problem, &trial);
        }
        if (!fleet->orderly && draw_one_in(rng, 4)) {
            try_a_pin_command(rng, run->store, &problem, &trial);
        }
    }
    return any;
}

/* False for a run that measured nothing, which no export carries. */
static bool draw_run(const fleet *fleet, store *store) {
    rng *rng = fleet->rng;
    const subject *subject = &draw_from(rng, fleet->subjects);
    environment environment = draw_environment(fleet);
    run run;
    error err;
    assert_ok(run_begin(store, subject->family, &environment, "random", rng_next(rng), &run, &err), err);
    if (!draw_results(fleet, subject, &run, &environment.gpu)) {
        return false;
    }

    json_t *report = draw_object(rng);
    double roofline = 1e3 * rng_uniform(rng);
    bool added = false;
    assert_ok((draw_one_in(rng, 2) || run_set_roofline(&run, roofline, roofline / 7, &err)) &&
                  (draw_one_in(rng, 2) || reports_add(store, report, timestamp_now(), &added, &err)) &&
                  (draw_one_in(rng, 4) || run_finish(&run, &err)),
              err);
    json_decref(report);
    return true;
}

const char *fleet_draw_machine(fleet *fleet) {
    const char *path = fleet_new_database(fleet);
    error err;
    store *store = store_open(path, STORE_WRITE, &err);
    assert_ok(store && store_begin(store, STORE_WRITE, &err), err);
    for (int left = draw_between(fleet->rng, 1, 6); left > 0;) {
        assert_ok(store_begin(store, STORE_WRITE, &err), err);
        left -= store_end(store, draw_run(fleet, store), &err);
    }
    assert_ok(store_end(store, true, &err), err);
    store_close(store);
    return path;
}
