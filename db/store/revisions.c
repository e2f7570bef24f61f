#include "db/store/revisions.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/chars.h"
#include "db/store/families.h"
#include "db/store/selection.h"
#include "db/store/sql.h"
#include "db/store/timestamp.h"
#include "kernels/manifest/manifest.h"

/* What the revision ?2 of the family ?1 succeeds, and what succeeds it. Both include it. */
#define EARLIER                                                                                                        \
    "earlier(digest) AS (SELECT ?2 UNION SELECT replaces FROM earlier "                                                \
    "JOIN successions ON family_id = ?1 AND revision = earlier.digest) "
#define LATER                                                                                                          \
    "later(digest) AS (SELECT ?2 UNION SELECT revision FROM later "                                                    \
    "JOIN successions ON family_id = ?1 AND replaces = later.digest) "

/* Its family_id is 0 when there is none. */
typedef struct {
    int64_t family_id;
    digest id;
    int64_t adopted_at;
    int64_t chosen_at;
} stored_revision;

#define SELECT_REVISION "SELECT family_id, digest, adopted_at, chosen_at FROM revisions "

static bool load(store *store, sql query, stored_revision *result, error *err) {
    rows rows = sql_rows(store, query, err);
    *result = rows_next(&rows) ? (stored_revision){row_integer(&rows, 0), row_digest(&rows, 1), row_integer(&rows, 2),
                                                   row_integer(&rows, 3)}
                               : (stored_revision){0};
    return rows_close(&rows);
}

static bool load_current(store *store, const char *family_name, stored_revision *result, error *err) {
    return load(store,
                SQL(SELECT_REVISION "WHERE is_current AND family_id = (SELECT id FROM families WHERE name = ?)",
                    value_string(family_name)),
                result, err);
}

static bool fail_untuned(const char *family_name, error *err) {
    error_set(err, ERROR_NOT_FOUND, "no results of \"%s\" are stored", family_name);
    return error_blame(err, "family");
}

json_t *revisions_list(store *store, const char *family_name, error *err) {
    json_t *list = sql_list(
        store,
        SQL("SELECT digest AS id, is_current AS 'current:bool', (SELECT json_group_array(replaces) FROM successions "
            "  WHERE successions.family_id = families.id AND revision = digest) AS 'replaces:json', "
            "nullif(adopted_at, 0) AS 'first_tuned_at:time', "
            "(SELECT nullif(max(started_at), 0) FROM runs WHERE revision_id = revisions.id) AS 'last_run_at:time', "
            "(SELECT count(*) FROM runs WHERE revision_id = revisions.id) AS runs "
            "FROM families JOIN revisions ON family_id = families.id WHERE name = ? ORDER BY adopted_at DESC, digest",
            value_string(family_name)),
        err);
    if (list && json_array_size(list) == 0) {
        json_decref(list);
        fail_untuned(family_name, err);
        return NULL;
    }
    return list;
}

bool revisions_find(store *store, const char *family_name, const char *typed, digest *result, error *err) {
    rows rows =
        sql_rows(store,
                 SQL("SELECT digest FROM families JOIN revisions ON family_id = families.id WHERE name = ?1 "
                     "AND iif(?2 = 'current', is_current, ?2 != '' AND substr(digest, 1, length(?2)) = lower(?2))",
                     value_string(family_name), value_string(typed)),
                 err);
    size_t count = 0;
    for (; rows_next(&rows); count++) {
        *result = row_digest(&rows, 0);
    }
    TRY(rows_close(&rows));
    if (count == 1) {
        return true;
    }
    error_set(err, count == 0 ? ERROR_NOT_FOUND : ERROR_INVALID,
              "%s has results of %s \"%.64s\"; `tuner revisions %s` lists them", family_name,
              count == 0 ? "no revision" : "several revisions that start with", typed, family_name);
    return error_blame(err, "revision");
}

bool revisions_make_current(store *store, int64_t family_id, const digest *revision, error *err) {
    value family = value_int(family_id);
    value id = value_string(revision->hex);
    TRY(sql_run(
        store,
        SQL("UPDATE revisions SET is_current = 0 WHERE family_id = ? AND is_current AND digest != ?", family, id),
        err));
    return sql_run(store, SQL("UPDATE revisions SET is_current = 1 WHERE digest = ? AND NOT is_current", id), err);
}

/* Later than every date of the family, even beside results from a machine whose clock runs ahead. */
static bool next_moment(store *store, const char *family_name, int64_t *result, error *err) {
    return sql_integer(store,
                       SQL("SELECT max(?2, coalesce(max(max(adopted_at, chosen_at)), 0) + 1) "
                           "FROM families JOIN revisions ON family_id = families.id WHERE name = ?1",
                           value_string(family_name), value_int(timestamp_now())),
                       result, err);
}

static bool choose(store *store, const char *family_name, const char *typed, error *err) {
    stored_revision current;
    digest id;
    int64_t now = 0;
    TRY(load_current(store, family_name, &current, err));
    TRY(current.family_id != 0 || fail_untuned(family_name, err));
    TRY(revisions_find(store, family_name, typed, &id, err));
    TRY(next_moment(store, family_name, &now, err));
    TRY(revisions_add_choice(store, current.family_id, &id, now, err));

    family *chosen = families_load(store, family_name, err);
    bool ok = chosen && selection_update(store, chosen, NULL, err);
    family_free(chosen);
    return ok;
}

bool revisions_choose(store *store, const char *family_name, const char *typed, error *err) {
    return store_begin(store, STORE_WRITE, err) && store_end(store, choose(store, family_name, typed, err), err);
}

bool revisions_add_choice(store *store, int64_t family_id, const digest *revision, int64_t chosen_at, error *err) {
    int64_t is_outdated = 0;
    TRY(sql_integer(store,
                    SQL("SELECT 1 FROM revisions WHERE family_id = ?1 "
                        "AND (chosen_at >= ?2 OR (is_current AND adopted_at >= ?2))",
                        value_int(family_id), value_int(chosen_at)),
                    &is_outdated, err));
    TRY(sql_run(store,
                SQL("UPDATE revisions SET chosen_at = ?2 WHERE digest = ?1 AND chosen_at < ?2",
                    value_string(revision->hex), value_int(chosen_at)),
                err));
    return is_outdated || revisions_make_current(store, family_id, revision, err);
}

bool revisions_is_current(store *store, const family *family, bool *result, error *err) {
    int64_t is_current = 0;
    TRY(sql_integer(store,
                    SQL("SELECT is_current FROM revisions WHERE digest = ?", value_string(family->revision_id.hex)),
                    &is_current, err));
    *result = is_current != 0;
    return true;
}

bool revisions_note(store *store, const family *family, text *out, error *err) {
    stored_revision current;
    TRY(load_current(store, family->name, &current, err));
    if (current.family_id != 0 && !digest_equal(&current.id, &family->revision_id)) {
        text_printf(out,
                    "The name %s stands for other code, revision %.8s. The results of this code, %.8s, are kept beside "
                    "it.\nTo serve them by that name: tuner revisions %s --use %.8s\n"
                    "If this is another kernel, give it another \"name\" in its manifest.\n",
                    family->name, current.id.hex, family->revision_id.hex, family->name, family->revision_id.hex);
    }
    return text_check(out, err);
}

/* Each of a's dimensions is one of b's, with values in common, or has a default. */
static bool shapes_meet(const family *a, const family *b) {
    for (size_t i = 0; i < a->dimension_count; i++) {
        const dimension *own = &a->dimensions[i];
        int position = family_find_dimension(b, own->name);
        const dimension *other = position < 0 ? NULL : &b->dimensions[position];
        TRY(other ? own->choices || (own->min <= other->max && other->min <= own->max) : own->has_default);
    }
    return true;
}

static bool has_operands_of(const family *a, const family *b) {
    for (size_t i = 0; i < b->buffer_count; i++) {
        TRY(!buffer_is_operand(&b->buffers[i]) || family_find_buffer(a, b->buffers[i].name) >= 0);
    }
    return true;
}

bool revisions_are_alike(const family *a, const family *b) {
    bool share_a_parameter = a->parameter_count == 0 || b->parameter_count == 0;
    for (size_t i = 0; i < a->parameter_count; i++) {
        share_a_parameter |= family_find_parameter(b, a->parameters[i].name) >= 0;
    }
    bool share_shapes = shapes_meet(a, b) && shapes_meet(b, a);
    return share_a_parameter && share_shapes && (has_operands_of(a, b) || has_operands_of(b, a));
}

digest revisions_checkout(const family *family) {
    char place[HOST_NAME_MAX + PATH_MAX + 2] = "";
    if (!family->origin) {
        return (digest){0};
    }
    gethostname(place, HOST_NAME_MAX);
    size_t length = strlen(place) + 1;
    string_copy(place + length, sizeof place - length, family->origin);
    return digest_of(place, length + strlen(place + length));
}

bool revisions_add(store *store, const family *family, int64_t adopted_at, int64_t *family_id, error *err) {
    value name = value_string(family->name);
    TRY(sql_run(store, SQL("INSERT INTO families (name) VALUES (?) ON CONFLICT DO NOTHING", name), err));
    TRY(sql_integer(store, SQL("SELECT id FROM families WHERE name = ?", name), family_id, err));
    return sql_run(
        store,
        SQL("INSERT INTO revisions (family_id, digest, content, adopted_at) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (digest) DO UPDATE SET adopted_at = ?4 WHERE ?4 > 0 AND adopted_at NOT BETWEEN 1 AND ?4",
            value_int(*family_id), value_string(family->revision_id.hex), value_string(family->revision),
            value_int(adopted_at)),
        err);
}

bool revisions_add_succession(store *store, int64_t family_id, const digest *revision, const digest *replaces,
                              error *err) {
    return sql_run(store,
                   SQL("INSERT INTO successions VALUES (?, ?, ?) ON CONFLICT DO NOTHING", value_int(family_id),
                       value_string(revision->hex), value_string(replaces->hex)),
                   err);
}

static bool is_alike(const family *tuned, const char *content) {
    error unreadable;
    family *other = manifest_load_revision(content, &unreadable);
    bool alike = other && revisions_are_alike(tuned, other);
    family_free(other);
    return alike;
}

/*
 * Of the older revisions that were tuned where this one is, it succeeds the last, and the current one. Away from its
 * own checkout, one must look like the same kernel. A built-in family has no checkout, and succeeds any other such.
 */
static bool add_successions(store *store, const family *family, int64_t family_id, error *err) {
    rows rows = sql_rows(
        store,
        SQL("WITH " LATER "SELECT digest, is_current, content, max(?3 != '' AND checkout = ?3) AS is_own "
            "FROM revisions JOIN runs ON revision_id = revisions.id WHERE family_id = ?1 AND digest NOT IN later "
            "AND adopted_at BETWEEN 1 AND (SELECT adopted_at - 1 FROM revisions WHERE digest = ?2) "
            "GROUP BY revisions.id HAVING origin IS NOT NULL OR max(checkout = ?3) ORDER BY adopted_at DESC",
            value_int(family_id), value_string(family->revision_id.hex), value_string(revisions_checkout(family).hex)),
        err);
    digest replaced[2];
    size_t count = 0;
    while (count < COUNT_OF(replaced) && rows_next(&rows)) {
        if ((count == 0 || row_int(&rows, 1)) && (row_int(&rows, 3) || is_alike(family, row_string(&rows, 2)))) {
            replaced[count++] = row_digest(&rows, 0);
        }
    }
    TRY(rows_close(&rows));

    for (size_t i = 0; i < count; i++) {
        TRY(revisions_add_succession(store, family_id, &family->revision_id, &replaced[i], err));
    }
    return true;
}

bool revisions_add_tuned(store *store, const family *family, int64_t *family_id, error *err) {
    digest before;
    digest after;
    int64_t now = 0;
    bool is_current = false;
    TRY(revisions_digest_lineage(store, family->name, &before, err));
    TRY(next_moment(store, family->name, &now, err));
    TRY(revisions_add(store, family, now, family_id, err));
    TRY(revisions_is_current(store, family, &is_current, err));
    TRY(is_current || add_successions(store, family, *family_id, err));
    TRY(sql_run(store,
                SQL("UPDATE revisions SET origin = coalesce(?2, '') WHERE digest = ?1",
                    value_string(family->revision_id.hex), value_string(family->origin)),
                err));

    TRY(revisions_advance(store, *family_id, &family->revision_id, err));
    TRY(revisions_digest_lineage(store, family->name, &after, err));
    return digest_equal(&before, &after) || selection_update(store, family, NULL, err);
}

bool revisions_advance(store *store, int64_t family_id, const digest *offered, error *err) {
    stored_revision start;
    TRY(load(store,
             SQL(SELECT_REVISION "WHERE family_id = ?1 AND (is_current OR digest = ?2) "
                                 "ORDER BY adopted_at + chosen_at > 0 DESC, is_current DESC LIMIT 1",
                 value_int(family_id), value_string(offered->hex)),
             &start, err));

    stored_revision successor;
    TRY(load(store,
             SQL("WITH " EARLIER ", " LATER SELECT_REVISION "WHERE digest IN later AND digest NOT IN earlier "
                 "AND family_id = ?1 AND adopted_at > max(?3, ?4) ORDER BY adopted_at DESC, digest LIMIT 1",
                 value_int(family_id), value_string(start.id.hex), value_int(start.adopted_at),
                 value_int(start.chosen_at)),
             &successor, err));
    return revisions_make_current(store, family_id, successor.family_id ? &successor.id : &start.id, err);
}

bool revisions_digest_lineage(store *store, const char *family_name, digest *result, error *err) {
    stored_revision current;
    int64_t count = 0;
    TRY(load_current(store, family_name, &current, err));
    TRY(sql_integer(store,
                    SQL("WITH " EARLIER "SELECT count(*) - 1 FROM earlier", value_int(current.family_id),
                        value_string(current.id.hex)),
                    &count, err));

    char lineage[96];
    int length = snprintf(lineage, sizeof lineage, "%s %lld %lld", current.id.hex, (long long)count,
                          count > 0 ? (long long)current.adopted_at : 0);
    *result = digest_of(lineage, (size_t)length);
    return true;
}

bool revisions_load_predecessors(store *store, const family *family, map *digests, int64_t *adopted_at, error *err) {
    stored_revision own;
    TRY(load(store, SQL(SELECT_REVISION "WHERE digest = ?", value_string(family->revision_id.hex)), &own, err));
    *adopted_at = own.adopted_at;

    rows rows = sql_rows(
        store, SQL("WITH " EARLIER "SELECT digest FROM earlier", value_int(own.family_id), value_string(own.id.hex)),
        err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        ok = map_put(digests, row_string(&rows, 0), strlen(row_string(&rows, 0)), NULL, err);
    }
    return rows_close(&rows) && ok;
}
