#include "db/import/derived_revision.h"

#include <string.h>

#include "base/chars.h"
#include "base/json_text.h"
#include "db/store/families.h"
#include "db/store/keys.h"
#include "db/store/revisions.h"
#include "db/store/sql.h"
#include "kernels/expr/value_json.h"
#include "kernels/manifest/manifest.h"
#include "kernels/model/config.h"

family *derived_revision_load(json_t *manifest, error *err) {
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

static bool has_fractions(const json_t *list) {
    bool found = false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        found |= json_is_real(json_array_get(list, i));
    }
    return found;
}

/* Spells alike what a manifest takes for one value. Among fractions, it makes every number one. */
static void spell_key(const json_t *node, bool among_fractions, text *key) {
    value given;
    if (!value_from_json(node, &given) || !value_is_number(given)) {
        text_append_json(key, node);
    } else if (among_fractions) {
        text_append(key, string_from_double(value_real(given) + 0.0).text); /* -0.0 + 0.0 is 0.0. */
    } else {
        text_append_json_integer(key, given.integer);
    }
}

bool derived_values_add(json_t *list, json_t *more, error *err) {
    json_t *all = json_copy(list);
    bool ok = (json_array_extend(all, more) == 0 && json_array_clear(list) == 0) || error_out_of_memory(err);
    bool among_fractions = has_fractions(all);

    map seen = {0};
    text key = {0};
    for (size_t i = 0; ok && i < json_array_size(all); i++) {
        text_truncate(&key, 0);
        spell_key(json_array_get(all, i), among_fractions, &key);
        ok = text_check(&key, err);
        if (ok && !map_has(&seen, key.data, key.length)) {
            ok = map_put(&seen, key.data, key.length, NULL, err) &&
                 (json_array_append(list, json_array_get(all, i)) == 0 || error_out_of_memory(err));
        }
    }
    map_free(&seen);
    text_free(&key);
    json_decref(all);
    json_decref(more);
    return ok;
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
    for (size_t i = 0; ok && i < derived->parameter_count; i++) {
        const parameter *parameter = &derived->parameters[i];
        json_t *list = json_object_get(json_object_get(manifest, "parameters"), parameter->name);
        json_t *more = json_is_array(list) ? json_array() : NULL;
        for (size_t j = 0; more && j < parameter->value_count; j++) {
            json_array_append_new(more, value_to_json(parameter->values[j]));
        }
        ok = !json_is_array(list) || derived_values_add(list, more, err);
    }
    for (size_t i = 0; ok && i < derived->dimension_count; i++) {
        const dimension *dimension = &derived->dimensions[i];
        json_t *list = json_object_get(json_object_get(json_object_get(manifest, "shape"), dimension->name), "choices");
        json_t *more = list ? json_array() : NULL;
        for (size_t j = 0; more && j < dimension->choice_count; j++) {
            json_array_append_new(more, json_string(dimension->choices[j]));
        }
        ok = !list || derived_values_add(list, more, err);
    }
    return ok;
}

/* Of two defaults, the one that is spelt first stays, so that the order of imports does not choose it. */
static bool merge_defaults(json_t *manifest, const family *current, const family *derived, error *err) {
    text own = {0};
    text other = {0};
    key_of_config(current, &current->default_config, &own);
    key_of_config(derived, &derived->default_config, &other);
    bool ok = text_check(&own, err) && text_check(&other, err);
    if (ok && strcmp(other.data, own.data) < 0) {
        json_t *chosen = config_to_json(derived, &derived->default_config);
        ok = json_object_set_new(manifest, "default", chosen) == 0 || error_out_of_memory(err);
    }
    text_free(&own);
    text_free(&other);
    return ok;
}

static bool put_as_current(store *store, const family *family, int64_t *family_id, error *err) {
    return revisions_add(store, family, 0, family_id, err) &&
           revisions_make_current(store, *family_id, &family->revision_id, err);
}

static bool extend(store *store, const family *current, const family *derived, error *err) {
    json_t *revision = json_loads(current->revision, 0, NULL);
    json_t *manifest = json_object_get(revision, "manifest");
    bool ok = add_values(manifest, derived, err) && merge_defaults(manifest, current, derived, err);
    family *merged = ok ? derived_revision_load(manifest, err) : NULL;
    json_decref(revision);

    int64_t family_id = 0;
    ok = merged && put_as_current(store, merged, &family_id, err);
    family_free(merged);
    return ok;
}

static bool add_beside(store *store, const family *current, const family *derived, int64_t *family_id, error *err) {
    TRY(check_same_names(derived, current, err));
    TRY(put_as_current(store, current, family_id, err));
    TRY(revisions_add(store, derived, 0, family_id, err));
    return current->steps.count > 0 || extend(store, current, derived, err);
}

bool derived_revision_add(store *store, const family *derived, int64_t *family_id, error *err) {
    family *current = families_load(store, derived->name, err);
    if (!current) {
        return err->code == ERROR_NOT_FOUND && put_as_current(store, derived, family_id, err);
    }
    bool ok = add_beside(store, current, derived, family_id, err);
    family_free(current);
    return ok;
}

bool derived_revision_join(store *store, const family *other, error *err) {
    int64_t both_untuned = 0;
    TRY(other->steps.count > 0 ||
        sql_integer(store,
                    SQL("SELECT 1 FROM current_revisions WHERE family = ? AND digest != ? AND adopted_at = 0",
                        value_string(other->name), value_string(other->revision_id.hex)),
                    &both_untuned, err));
    if (!both_untuned) {
        return true;
    }

    family *current = families_load(store, other->name, err);
    error misfit;
    bool ok = current && (current->steps.count > 0 || !check_same_names(other, current, &misfit) ||
                          extend(store, current, other, err));
    family_free(current);
    return ok;
}
