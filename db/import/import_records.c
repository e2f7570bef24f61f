#include "db/import/import_records.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "db/import/import_families.h"
#include "db/import/import_gpus.h"
#include "db/import/import_ranges.h"
#include "db/store/evidence_json.h"
#include "db/store/reports.h"
#include "db/store/sql.h"
#include "db/store/timestamp.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

typedef struct {
    run run;
    imported_family *owner;
} imported_run;

/* What trials, failures, passes and decisions have in common. */
typedef struct {
    const imported_run *from;
    int64_t problem_id;
    int64_t at;
    trial trial;
} imported_result;

/* Format 1 lists a problem's decisions in order, and says which were adopted, but not what each replaced. */
typedef struct {
    int64_t problem_id;
    l2_state l2;
    int64_t at; /* 0 once the decision in force has come. */
} last_adopted;

struct importer {
    store *store;
    int format;
    int64_t started_at;
    import_summary *summary;
    imported_families families;
    imported_gpus gpus;
    arena arena;
    map runs;                   /* By the id in the export. */
    ARRAY(int64_t) challengers; /* The ids of its winners that were new here. */
    last_adopted last;
};

importer *importer_create(store *store, int format, bool is_upload, import_summary *summary, error *err) {
    importer *importer = malloc(sizeof *importer);
    if (!importer) {
        error_out_of_memory(err);
        return NULL;
    }
    *importer = (struct importer){
        .store = store,
        .format = format,
        .started_at = timestamp_now(),
        .summary = summary,
        .families = {.store = store, .is_upload = is_upload, .lists_in_order = format == 1},
        .gpus.store = store,
    };
    return importer;
}

void importer_free(importer *importer) {
    if (importer) {
        imported_families_free(&importer->families);
        imported_gpus_free(&importer->gpus);
        map_free(&importer->runs);
        arena_free(&importer->arena);
        free(importer->challengers.items);
        free(importer);
    }
}

static bool take_gpu(importer *importer, const json_t *record, error *err) {
    return imported_gpus_take(&importer->gpus, record, err);
}

static bool take_revision(importer *importer, const json_t *record, error *err) {
    return imported_families_take_revision(&importer->families, record, err);
}

static bool take_succession(importer *importer, const json_t *record, error *err) {
    return imported_families_take_succession(&importer->families, record, err);
}

static void read_environment(fields *fields, run_record *run) {
    environment *environment = &run->environment;
    run->fingerprint = field_digest(fields, "environment");
    if (run->fingerprint.hex[0]) {
        environment->method = (timing_method)field_choice(fields, "method", timing_method_names, TIMING_METHOD_COUNT);
    }
    field_label(fields, "gpu", environment->gpu.name, sizeof environment->gpu.name);
    field_label(fields, "nvrtc", environment->nvrtc, sizeof environment->nvrtc);
    field_label(fields, "driver", environment->driver, sizeof environment->driver);
    field_label(fields, "card_uuid", environment->uuid, sizeof environment->uuid);
    environment->gpu.sm_count = field_count(fields, "sm_count");
    environment->sm_clock_mhz = field_count(fields, "sm_clock_mhz");
    environment->memory_clock_mhz = field_count(fields, "memory_clock_mhz");
    environment->power_limit_w = field_count(fields, "power_limit_w");
    if (field_given(fields, "interconnect")) { /* Times from a shared GPU are never stored. */
        environment->interconnect =
            (interconnect)field_choice(fields, "interconnect", interconnect_names, INTERCONNECT_SHARED_GPU);
    }
}

static bool take_run(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("id", "revision", "gpu", "started_at"), err);
    char strategy[64];
    field_label(&fields, "strategy", strategy, sizeof strategy);
    run_record read = {
        .uid = field_digest(&fields, "id"),
        .checkout = field_digest(&fields, "checkout"),
        .strategy = strategy,
        .seed = (uint64_t)field_integer(&fields, "seed", INT64_MIN, INT64_MAX),
        .started_at = field_moment(&fields, "started_at"),
        .finished_at = field_moment(&fields, "finished_at"),
    };
    read_environment(&fields, &read);
    digest revision_id = field_digest(&fields, "revision");
    const imported_revision *revision = imported_families_find(&importer->families, &revision_id);
    if (!revision) {
        field_reject(&fields, "revision", "the id of an earlier record");
    }
    TRY(revision && fields.ok);

    imported_run *added = arena_new(&importer->arena, imported_run, 1, err);
    TRY(added);
    *added = (imported_run){{importer->store, revision->family, .family_id = revision->owner->id}, revision->owner};
    TRY(imported_gpus_find(&importer->gpus, &fields, &read, &added->run.gpu_id));
    TRY(records_add_run(&added->run, &read, err));
    return map_put(&importer->runs, read.uid.hex, strlen(read.uid.hex), added, err);
}

static const imported_run *find_run(const importer *importer, fields *fields) {
    digest run_id = field_digest(fields, "run");
    const imported_run *found = map_get(&importer->runs, run_id.hex, strlen(run_id.hex));
    if (!found) {
        field_reject(fields, "run", "the id of an earlier record");
    }
    return found;
}

/* The caller has set the trial's outcome. */
static bool read_result(const importer *importer, fields *fields, imported_result *result) {
    trial *trial = &result->trial;
    result->at = field_moment(fields, "at");
    trial->variant = field_digest(fields, "variant");
    trial->l2 = (l2_state)field_choice(fields, "l2", l2_state_names, L2_STATE_COUNT);
    trial->timing = (timing){field_amount(fields, "time_us"), field_amount(fields, "spread_us"),
                             field_count(fields, "samples"), field_truth(fields, "disturbed"), 0};

    result->from = find_run(importer, fields);
    TRY(result->from && fields->ok);

    const run *run = &result->from->run;
    TRY(shape_from_json(run->family, json_object_get(fields->object, "shape"), &trial->shape, fields->err));
    TRY(config_from_json(run->family, json_object_get(fields->object, "config"), &trial->config, fields->err));
    return records_put_problem(run, &trial->shape, &result->problem_id, fields->err);
}

/* Only another tuner's objective can do without a time. */
static bool read_timed_result(const importer *importer, fields *fields, imported_result *result) {
    TRY(read_result(importer, fields, result));
    const trial *trial = &result->trial;
    if (trial->outcome == OUTCOME_OK && trial->timing.time_us <= 0 && result->from->run.family->steps.count > 0) {
        field_reject(fields, "time_us", "above 0");
    }
    return fields->ok;
}

static bool touch(const imported_result *result, bool has_failed, error *err) {
    return imported_family_touch(result->from->owner, result->problem_id, has_failed, err);
}

static bool take_trial(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("sequence", "outcome", "at"), err);
    int64_t sequence = field_integer(&fields, "sequence", 1, INT64_C(1) << 53);
    imported_result result = {0};
    trial *trial = &result.trial;
    trial->outcome = (outcome)field_choice(&fields, "outcome", outcome_names, OUTCOME_COUNT);
    trial->registers = field_count(&fields, "registers");
    trial->spill_bytes = field_count(&fields, "spill_bytes");
    string_copy(trial->detail, sizeof trial->detail, field_string(&fields, "detail"));
    TRY(read_timed_result(importer, &fields, &result));

    trial_record added = {.trial = trial, .sequence = sequence, .at = result.at, .stored_at = importer->started_at};
    TRY(records_add_trial(&result.from->run, result.problem_id, &added, err));
    importer->summary->trials += added.was_added;
    return !added.has_verdict || touch(&result, trial->outcome != OUTCOME_OK, err);
}

static bool add_verdict(importer *importer, fields *fields, outcome outcome) {
    imported_result result = {.trial.outcome = outcome};
    TRY(read_result(importer, fields, &result));
    TRY(records_add_verdict(&result.from->run, result.problem_id, &result.trial, result.at, fields->err));
    return touch(&result, outcome != OUTCOME_OK, fields->err);
}

static bool take_failure(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("outcome", "at"), err);
    return add_verdict(importer, &fields,
                       (outcome)(1 + field_choice(&fields, "outcome", outcome_names + 1, OUTCOME_COUNT - 1)));
}

static bool take_pass(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("at"), err);
    return add_verdict(importer, &fields, OUTCOME_OK);
}

static int64_t infer_replaced(last_adopted *last, const imported_result *result, bool in_force) {
    bool continues = last->problem_id == result->problem_id && last->l2 == result->trial.l2;
    int64_t replaced_at = continues && last->at < result->at ? last->at : 0;
    bool is_over = in_force || (continues && last->at == 0);
    *last = (last_adopted){result->problem_id, result->trial.l2, is_over ? 0 : result->at};
    return replaced_at;
}

static bool add_decision(importer *importer, const json_t *record, bool in_force, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("at"), err);
    decision_kind kind = (decision_kind)field_choice(&fields, "kind", decision_kind_names, DECISION_KIND_COUNT);
    imported_result result = {.trial.outcome = kind == DECISION_FAILED ? OUTCOME_WRONG : OUTCOME_OK};
    evidence evidence;
    decision_record read = {
        .decision = {kind, &result.trial, 0, field_amount(&fields, "default_time_us"), field_object(&fields, "profile"),
                     &evidence},
        .replaces_at = field_moment(&fields, "replaces_at"),
        .decided_under = field_digest(&fields, "decided_under"),
        .verified = field_truth(&fields, "verified") && kind != DECISION_FAILED,
        .pinned = field_truth(&fields, "pinned") || kind == DECISION_PINNED,
        .adopted = field_truth(&fields, "adopted") || in_force,
    };
    const json_t *stated = field_object(&fields, "evidence");
    TRY(read_timed_result(importer, &fields, &result));
    const run *run = &result.from->run;
    TRY(evidence_from_json(run->family, &result.trial.shape, stated, &evidence, err));
    read.at = result.at;
    if (importer->format == 1 && read.adopted) {
        read.replaces_at = infer_replaced(&importer->last, &result, in_force);
    }

    /* A pin and an unpinning repeat an earlier measurement, so they are no news about whether it passes. */
    bool has_passed = read.verified && (kind == DECISION_WON || kind == DECISION_RETIMED);
    int64_t id = 0;
    TRY(records_add_decision(run, result.problem_id, &read, &id, err));
    TRY(!has_passed || records_add_verdict(run, result.problem_id, &result.trial, read.at, err));
    importer->summary->decisions += id != 0;
    TRY(id == 0 || !in_force || array_push(&importer->challengers, id, err));
    return touch(&result, false, err);
}

static bool take_winner(importer *importer, const json_t *record, error *err) {
    return add_decision(importer, record, true, err);
}

static bool take_decision(importer *importer, const json_t *record, error *err) {
    return add_decision(importer, record, false, err);
}

static bool take_report(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("at", "body"), err);
    int64_t at = field_moment(&fields, "at");
    const json_t *body = field_object(&fields, "body");

    bool added = false;
    bool ok = fields.ok && reports_add(importer->store, body, at, &added, err);
    importer->summary->reports += added;
    return ok;
}

static bool take_config(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("number", "config"), err);
    const imported_run *from = find_run(importer, &fields);
    return from && import_timed_config(&from->run, &fields);
}

static bool take_times(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("shape", "times_ns", "at"), err);
    const imported_run *from = find_run(importer, &fields);
    return from && import_cross_times(&from->run, &fields);
}

static bool take_range(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("range", "at"), err);
    const imported_run *from = find_run(importer, &fields);
    return from && import_range(&from->run, &fields);
}

bool importer_take(importer *importer, const json_t *record, error *err) {
    static const struct {
        const char *type;
        bool (*take)(struct importer *importer, const json_t *record, error *err);
    } takers[] = {
        {"trial", take_trial},       {"gpu", take_gpu},
        {"revision", take_revision}, {"run", take_run},
        {"winner", take_winner},     {"decision", take_decision},
        {"failure", take_failure},   {"report", take_report},
        {"pass", take_pass},         {"succession", take_succession},
        {"config", take_config},     {"times", take_times},
        {"range", take_range},
    };

    fields fields = fields_of(record, FIELD_NAMES("type"), err);
    const char *type = field_string(&fields, "type");
    for (size_t i = 0; fields.ok && i < COUNT_OF(takers); i++) {
        if (string_equal(type, takers[i].type)) {
            return takers[i].take(importer, record, err);
        }
    }
    return fields.ok && error_set(err, ERROR_INVALID, "a record of type \"%s\" cannot stand here", type);
}

static bool count_challenger(importer *importer, int64_t decision_id, error *err) {
    enum {
        LOST,
        WON,
        OF_OTHER_CODE
    };
    int64_t result = LOST;
    TRY(sql_integer(
        importer->store,
        SQL("SELECT iif(other_code, 2, id IN (SELECT decision_id FROM winners)) FROM decisions WHERE id = ?",
            value_int(decision_id)),
        &result, err));
    importer->summary->winners_adopted += result == WON;
    importer->summary->winners_rejected += result == LOST;
    importer->summary->other_code += result == OF_OTHER_CODE;
    return true;
}

bool importer_finish(importer *importer, error *err) {
    TRY(imported_families_settle(&importer->families, err));
    TRY(imported_gpus_settle(&importer->gpus, err));
    for (size_t i = 0; i < importer->challengers.count; i++) {
        TRY(count_challenger(importer, importer->challengers.items[i], err));
    }
    return true;
}
