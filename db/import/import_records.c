#include "db/import/import_records.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/chars.h"
#include "db/import/fields.h"
#include "db/import/foreign/objective.h"
#include "db/import/foreign/revision.h"
#include "db/store/entities.h"
#include "db/store/environments.h"
#include "db/store/evidence_json.h"
#include "db/store/families.h"
#include "db/store/records.h"
#include "db/store/reports.h"
#include "kernels/manifest/manifest.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

typedef struct {
    family *family;
    int64_t family_id;
} revision;

struct importer {
    store *store;
    import_summary *summary;
    ARRAY(revision) revisions;
    ARRAY(run) runs;
    json_t *positions; /* In these two arrays, by the ids that the file uses. */
    json_t *gpus;      /* The ids of the file's models, by name and then by SM count. 0 if it is not stored yet. */
    ARRAY(environment_claim) claims;
    family *current; /* The revision that judged the last challenger. */
};

importer *importer_create(store *store, import_summary *summary, error *err) {
    importer *importer = malloc(sizeof *importer);
    if (!importer) {
        error_out_of_memory(err);
        return NULL;
    }
    *importer = (struct importer){store, summary, .positions = json_pack("{s:{}, s:{}}", "revision", "run"),
                                  .gpus = json_object()};
    return importer;
}

void importer_free(importer *importer) {
    if (!importer) {
        return;
    }
    for (size_t i = 0; i < importer->revisions.count; i++) {
        family_free(importer->revisions.items[i].family);
    }
    family_free(importer->current);
    free(importer->revisions.items);
    free(importer->runs.items);
    free(importer->claims.items);
    json_decref(importer->positions);
    json_decref(importer->gpus);
    free(importer);
}

static bool remember(importer *importer, const char *kind, const digest *id, size_t position, error *err) {
    return json_object_set_new(json_object_get(importer->positions, kind), id->hex,
                               json_integer((json_int_t)position)) == 0 ||
           error_out_of_memory(err);
}

/* Follows the member called `kind` to the record that it names. */
static bool recall(const importer *importer, fields *fields, const char *kind, size_t *position) {
    const json_t *found = json_object_get(json_object_get(importer->positions, kind), field_digest(fields, kind).hex);
    if (!found) {
        field_reject(fields, kind, "the id of an earlier record");
    }
    *position = (size_t)json_integer_value(found);
    return fields->ok;
}

static bool remember_gpu(importer *importer, const gpu_model *gpu, int64_t id, error *err) {
    char count[16];
    snprintf(count, sizeof count, "%d", gpu->sm_count);
    json_t *added = json_pack("{s:{s:I}}", gpu->name, count, (json_int_t)id);
    bool ok = json_object_update_recursive(importer->gpus, added) == 0;
    json_decref(added);
    return ok || error_out_of_memory(err);
}

/* Among the file's models, so that namesakes stored here cannot make it ambiguous. A stored run keeps its model. */
static bool recall_gpu(const importer *importer, fields *fields, const run_record *run, int64_t *id) {
    const gpu_model *gpu = &run->environment.gpu;
    char count[16];
    snprintf(count, sizeof count, "%d", gpu->sm_count);
    json_t *namesakes = json_object_get(importer->gpus, gpu->name);
    const json_t *found = gpu->sm_count == 0 && json_object_size(namesakes) == 1
                              ? json_object_iter_value(json_object_iter(namesakes))
                              : json_object_get(namesakes, count);
    if (!found) {
        field_reject(fields, "gpu", "the name of an earlier record, with its \"sm_count\"");
    }
    if (!fields->ok || !entities_find_gpu_of_run(importer->store, &run->uid, gpu, id, fields->err)) {
        return false;
    }
    *id = *id != 0 ? *id : json_integer_value(found);
    return *id != 0 || entities_put_gpu(importer->store, gpu, id, fields->err);
}

static bool take_gpu(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("name"), err);
    gpu_model gpu = {
        .sm_count = field_count(&fields, "sm_count"),
        .compute_capability = (int)field_integer(&fields, "compute_capability", 0, 999),
        .shared_memory_limit = field_count(&fields, "shared_memory_limit"),
    };
    field_label(&fields, "name", gpu.name, sizeof gpu.name);
    if (!gpu.name[0]) {
        field_reject(&fields, "name", "given");
    }
    environment_claim claim = {
        .fingerprint = field_digest(&fields, "environment"),
        .since = field_moment(&fields, "environment_since"),
        .replaces = field_digest(&fields, "environment_replaces"),
    };
    double gb_per_s = field_amount(&fields, "gb_per_s");
    double tflop_per_s = field_amount(&fields, "tflop_per_s");

    /* A bare name waits for a run that is new here. A stored one may have joined a model with an SM count. */
    if (gpu.sm_count == 0 && gpu.compute_capability == 0 && gpu.shared_memory_limit == 0 && !claim.fingerprint.hex[0] &&
        gb_per_s == 0 && tflop_per_s == 0) {
        return fields.ok && remember_gpu(importer, &gpu, 0, err);
    }
    return fields.ok && entities_put_gpu(importer->store, &gpu, &claim.gpu_id, err) &&
           remember_gpu(importer, &gpu, claim.gpu_id, err) &&
           (!claim.fingerprint.hex[0] ||
            (environments_offer(importer->store, &claim, err) && array_push(&importer->claims, claim, err))) &&
           sql_run(importer->store,
                   SQL("UPDATE gpus SET gb_per_s = max(gb_per_s, ?), tflop_per_s = max(tflop_per_s, ?) WHERE id = ?",
                       value_float(gb_per_s), value_float(tflop_per_s), value_int(claim.gpu_id)),
                   err);
}

static bool take_revision(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("id", "adopted_at", "content"), err);
    digest id = field_digest(&fields, "id");
    int64_t adopted_at = field_moment(&fields, "adopted_at");
    const char *content = field_string(&fields, "content");
    bool derived = field_truth(&fields, "derived");

    revision revision = {.family = fields.ok ? manifest_load_revision(content, err) : NULL};
    if (!revision.family) {
        return false;
    }
    if (!digest_equal(&id, &revision.family->revision_id)) {
        field_reject(&fields, "id", "the digest of \"content\", which seems to have been edited");
    }

    family_free(importer->current);
    importer->current = NULL;
    bool ok =
        fields.ok &&
        (derived ? revision_merge(importer->store, revision.family, &revision.family_id, err)
                 : entities_put_revision(importer->store, revision.family, adopted_at, &revision.family_id, err)) &&
        remember(importer, "revision", &id, importer->revisions.count, err) &&
        array_push(&importer->revisions, revision, err);
    if (!ok) {
        family_free(revision.family);
    }
    return ok;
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

/* A run gives the versions behind a fingerprint, so a claim that waited for them can now be weighed. */
static bool settle_claims(importer *importer, const digest *fingerprint, error *err) {
    size_t waiting = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < importer->claims.count; i++) {
        environment_claim claim = importer->claims.items[i];
        if (digest_equal(&claim.fingerprint, fingerprint)) {
            claim.with_run = true;
            ok = environments_offer(importer->store, &claim, err);
        } else {
            importer->claims.items[waiting++] = claim;
        }
    }
    importer->claims.count = waiting;
    return ok;
}

static bool take_run(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("id", "revision", "gpu", "started_at"), err);
    char strategy[64];
    field_label(&fields, "strategy", strategy, sizeof strategy);
    run_record read = {
        .uid = field_digest(&fields, "id"),
        .strategy = strategy,
        .seed = (uint64_t)field_integer(&fields, "seed", INT64_MIN, INT64_MAX),
        .started_at = field_moment(&fields, "started_at"),
        .finished_at = field_moment(&fields, "finished_at"),
    };
    read_environment(&fields, &read);
    size_t position = 0;
    if (!recall(importer, &fields, "revision", &position)) {
        return false;
    }

    const revision *revision = &importer->revisions.items[position];
    run run = {.store = importer->store, .family = revision->family, .family_id = revision->family_id};
    return recall_gpu(importer, &fields, &read, &run.gpu_id) && records_add_run(&run, &read, err) &&
           settle_claims(importer, &read.fingerprint, err) &&
           remember(importer, "run", &read.uid, importer->runs.count, err) && array_push(&importer->runs, run, err);
}

/* What trials, failures and decisions have in common. */
static const run *read_result(const importer *importer, fields *fields, trial *trial, int64_t *at) {
    *at = field_moment(fields, "at");
    trial->variant = field_digest(fields, "variant");
    trial->l2 = (l2_state)field_choice(fields, "l2", l2_state_names, L2_STATE_COUNT);
    trial->timing = (timing){field_amount(fields, "time_us"), field_amount(fields, "spread_us"),
                             field_count(fields, "samples"), field_truth(fields, "disturbed"), 0};

    size_t position = 0;
    if (!recall(importer, fields, "run", &position)) {
        return NULL;
    }
    const run *run = &importer->runs.items[position];
    if (trial->outcome == OUTCOME_OK && trial->timing.time_us <= 0 && run->family->steps.count > 0) {
        field_reject(fields, "time_us", "above 0"); /* Only another tuner's objective can do without. */
    }
    bool ok = fields->ok &&
              shape_from_json(run->family, json_object_get(fields->object, "shape"), &trial->shape, fields->err) &&
              config_from_json(run->family, json_object_get(fields->object, "config"), &trial->config, fields->err);
    return ok ? run : NULL;
}

static bool take_trial(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("sequence", "outcome", "at"), err);
    int64_t sequence = field_integer(&fields, "sequence", 1, INT64_C(1) << 53);
    trial trial = {
        .outcome = (outcome)field_choice(&fields, "outcome", outcome_names, OUTCOME_COUNT),
        .registers = field_count(&fields, "registers"),
        .spill_bytes = field_count(&fields, "spill_bytes"),
    };
    string_copy(trial.detail, sizeof trial.detail, field_string(&fields, "detail"));

    int64_t at = 0;
    bool added = false;
    const run *run = read_result(importer, &fields, &trial, &at);
    bool ok = run && records_add_trial(run, &trial, sequence, at, &added, err);
    importer->summary->trials += added;
    return ok;
}

static bool take_failure(importer *importer, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("outcome", "at"), err);
    trial trial = {.outcome = (outcome)(1 + field_choice(&fields, "outcome", outcome_names + 1, OUTCOME_COUNT - 1))};

    int64_t at = 0;
    const run *run = read_result(importer, &fields, &trial, &at);
    return run && records_add_verdict(run, &trial, at, err);
}

static bool challenge(importer *importer, const run *run, int64_t decision_id, error *err) {
    if (!importer->current || !string_equal(importer->current->name, run->family->name)) {
        family_free(importer->current);
        importer->current = families_load(importer->store, run->family->name, err);
    }

    bool adopted = false;
    bool settled = false;
    bool ok = importer->current && objective_challenge(importer->store, decision_id, &settled, &adopted, err) &&
              (settled || winners_merge(importer->store, importer->current, decision_id, &adopted, err));
    importer->summary->winners_adopted += adopted;
    importer->summary->winners_rejected += !adopted;
    return ok;
}

static bool add_decision(importer *importer, const json_t *record, bool in_force, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("at"), err);
    decision_kind kind = (decision_kind)field_choice(&fields, "kind", decision_kind_names, DECISION_KIND_COUNT);
    trial trial = {.outcome = kind == DECISION_FAILED ? OUTCOME_WRONG : OUTCOME_OK};
    decision_record read = {
        .decision = {kind, &trial, 0, field_amount(&fields, "default_time_us"), field_object(&fields, "profile")},
        .verified = field_truth(&fields, "verified") && kind != DECISION_FAILED,
        .pinned = field_truth(&fields, "pinned"),
        .adopted = field_truth(&fields, "adopted") && !in_force,
    };

    bool passed = read.verified && kind != DECISION_UNPINNED; /* A winner may be unpinned because it fails. */
    int64_t id = 0;
    evidence evidence;
    read.decision.evidence = &evidence;
    const json_t *stated = field_object(&fields, "evidence");
    const run *run = read_result(importer, &fields, &trial, &read.at);
    if (!run || !evidence_from_json(run->family, &trial.shape, stated, &evidence, err) ||
        !records_add_decision(run, &read, &id, err) || (passed && !records_add_verdict(run, &trial, read.at, err))) {
        return false;
    }
    importer->summary->decisions += id != 0;
    return id == 0 || !in_force || challenge(importer, run, id, err);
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

bool importer_take(importer *importer, const json_t *record, error *err) {
    static const struct {
        const char *type;
        bool (*take)(struct importer *importer, const json_t *record, error *err);
    } takers[] = {
        {"trial", take_trial},   {"gpu", take_gpu},           {"revision", take_revision}, {"run", take_run},
        {"winner", take_winner}, {"decision", take_decision}, {"failure", take_failure},   {"report", take_report},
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
