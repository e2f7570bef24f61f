#include "db/exchange/foreign/revision.h"

#include <string.h>

#include "base/chars.h"
#include "base/json_text.h"
#include "db/store/entities.h"
#include "db/store/families.h"
#include "db/store/records.h"
#include "kernels/manifest/manifest.h"

/* A derived revision is adopted just after the one that it extends, so any that is ever tuned takes over. */
enum {
    NEVER_ADOPTED = 0,
    FIRST_ADOPTED = 1
};

family *revision_from_manifest(json_t *manifest, error *err) {
    static const char place[] = "revision:1: "; /* It would mean nothing to the reader. */
    text content = {0};
    text_take_json(&content, json_pack("{sO s{}}", "manifest", manifest, "sources"));
    family *result = text_check(&content, err) ? manifest_load_revision(content.data, err) : NULL;
    text_free(&content);

    if (!result && string_starts_with(err->message, place)) {
        error located = *err;
        error_set(err, located.code, "%s", located.message + strlen(place));
    }
    return result;
}

bool revision_add_value(json_t *list, json_t *node, error *err) {
    for (size_t i = 0; node && i < json_array_size(list); i++) {
        value added;
        value known;
        if (value_from_json(node, &added) && value_from_json(json_array_get(list, i), &known) &&
            value_equal(added, known)) {
            json_decref(node);
            return true;
        }
    }
    return json_array_append_new(list, node) == 0 || error_out_of_memory(err);
}

static bool check_same_names(const family *derived, const family *current, error *err) {
    text names = {0};
    bool same =
        derived->dimension_count == current->dimension_count && derived->parameter_count == current->parameter_count;
    for (size_t i = 0; i < current->dimension_count; i++) {
        same = same && family_find_dimension(derived, current->dimensions[i].name) >= 0;
        text_printf(&names, "%s%s", i == 0 ? "the dimensions " : ", ", current->dimensions[i].name);
    }
    for (size_t i = 0; i < current->parameter_count; i++) {
        same = same && family_find_parameter(derived, current->parameters[i].name) >= 0;
        text_printf(&names, "%s%s",
                    i > 0              ? ", "
                    : names.length > 0 ? " and the parameters "
                                       : "the parameters ",
                    current->parameters[i].name);
    }

    if (!same) {
        error_set(err, ERROR_INVALID,
                  "these results do not fit the family %s, which has %.600s; give them another name with --family",
                  current->name, text_string(&names));
    }
    text_free(&names);
    return same;
}

static bool add_values(json_t *manifest, const family *derived, error *err) {
    bool ok = true;
    for (size_t i = 0; i < derived->parameter_count; i++) {
        const parameter *parameter = &derived->parameters[i];
        json_t *list = json_object_get(json_object_get(manifest, "parameters"), parameter->name);
        for (size_t j = 0; ok && json_is_array(list) && j < parameter->value_count; j++) {
            ok = revision_add_value(list, value_to_json(parameter->values[j]), err);
        }
    }
    for (size_t i = 0; i < derived->dimension_count; i++) {
        const dimension *dimension = &derived->dimensions[i];
        json_t *list = json_object_get(json_object_get(json_object_get(manifest, "shape"), dimension->name), "choices");
        for (size_t j = 0; ok && list && j < dimension->choice_count; j++) {
            ok = revision_add_value(list, json_string(dimension->choices[j]), err);
        }
    }
    return ok;
}

static bool extend(store *store, const family *current, const family *derived, error *err) {
    json_t *revision = json_loads(current->revision, 0, NULL);
    json_t *manifest = json_object_get(revision, "manifest");
    family *merged = add_values(manifest, derived, err) ? revision_from_manifest(manifest, err) : NULL;
    json_decref(revision);

    int64_t adopted_at = 0;
    int64_t family_id = 0;
    bool ok =
        merged &&
        (digest_equal(&merged->revision_id, &current->revision_id) ||
         (sql_integer(store,
                      SQL("SELECT adopted_at FROM revisions WHERE digest = ?", value_string(current->revision_id.hex)),
                      &adopted_at, err) &&
          entities_put_revision(store, merged, adopted_at + 1, &family_id, err)));
    family_free(merged);
    return ok;
}

bool revision_merge(store *store, const family *derived, int64_t *family_id, error *err) {
    family *current = families_load(store, derived->name, err);
    if (!current) {
        return err->code == ERROR_NOT_FOUND && entities_put_revision(store, derived, FIRST_ADOPTED, family_id, err);
    }

    bool ok = check_same_names(derived, current, err) &&
              entities_put_revision(store, current, FIRST_ADOPTED, family_id, err) &&
              entities_put_revision(store, derived, NEVER_ADOPTED, family_id, err) &&
              (current->steps.count > 0 || extend(store, current, derived, err));
    family_free(current);
    return ok;
}

bool revision_challenge_by_objective(store *store, int64_t decision_id, bool *settled, bool *adopted, error *err) {
    enum {
        UNSETTLED,
        LOST,
        WON
    };
    int64_t verdict = UNSETTLED;
    bool ok = sql_integer(
        store,
        SQL("WITH scored AS NOT MATERIALIZED (SELECT *, json_extract(profile, '$.objective') AS objective, "
            "json_extract(profile, '$.merit') AS merit FROM decisions) "
            "SELECT iif(new.objective = old.objective AND new.merit > old.merit AND NOT old.pinned, ?3, ?2) "
            "FROM scored AS new JOIN winners USING (problem_id, l2) "
            "JOIN scored AS old ON old.id = winners.decision_id WHERE new.id = ?1 AND new.kind = 'won' "
            "AND (new.objective = old.objective OR new.time_us = 0)",
            value_int(decision_id), value_int(LOST), value_int(WON)),
        &verdict, err);
    *settled = verdict != UNSETTLED;
    *adopted = verdict == WON;
    return ok && (!*adopted || records_adopt(store, decision_id, err));
}
