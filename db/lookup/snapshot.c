#include "db/lookup/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "db/store/families.h"
#include "db/store/sql.h"

typedef struct {
    int holders;
    family_index *index; /* Or NULL, for the reason in `failure`. */
    error failure;
} member;

struct snapshot {
    catalog families;
    member **members;    /* One for each name. */
    int64_t last_change; /* See the table `changes`. */
    int64_t last_token;
};

static int compare_names(const void *wanted, const void *name) {
    return strcmp(wanted, *(const char *const *)name);
}

static member *find_member(const snapshot *snapshot, const char *name) {
    const catalog *families = &snapshot->families;
    const char **found = bsearch(name, families->names, families->count, sizeof *found, compare_names);
    return found ? snapshot->members[found - families->names] : NULL;
}

/* Sorted. A first id of 0 stands for all of the family. */
static bool list_changes(store *store, const char *name, int64_t after, problem_ids *result, error *err) {
    rows rows = sql_rows(store,
                         SQL("SELECT DISTINCT problem_id FROM changes WHERE id > ? AND (family_id IS NULL "
                             "OR family_id = (SELECT id FROM families WHERE name = ?)) ORDER BY 1",
                             value_int(after), value_string(name)),
                         err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        ok = array_push(result, row_integer(&rows, 0), err);
    }
    return rows_close(&rows) && ok;
}

static member *read_member(store *store, const char *name, const gpu_list *gpus, const member *earlier,
                           const problem_ids *changed, error *err) {
    member *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (member){.holders = 1};
    bool in_part = earlier && earlier->index && changed->items[0] != 0 && family_index_can_update(earlier->index);
    result->index = in_part ? family_index_update(store, earlier->index, changed, &result->failure)
                            : family_index_load(store, name, gpus, &result->failure);

    /* Trouble with the machine may pass, so it is not remembered. */
    if (!result->index && result->failure.code == ERROR_SYSTEM) {
        *err = result->failure;
        free(result);
        return NULL;
    }
    return result;
}

static member *load_member(store *store, const char *name, const gpu_list *gpus, const snapshot *previous, error *err) {
    member *earlier = previous ? find_member(previous, name) : NULL;
    problem_ids changed = {0};
    member *result = NULL;
    if (!earlier || list_changes(store, name, previous->last_change, &changed, err)) {
        result = earlier && changed.count == 0 ? earlier : read_member(store, name, gpus, earlier, &changed, err);
    }
    if (earlier && result == earlier) {
        earlier->holders++;
    }
    free(changed.items);
    return result;
}

/* The previous snapshot is of no use once its last change has left the log, or if that is another file's. */
static bool read_position(store *store, const snapshot *previous, snapshot *snapshot, bool *follows, error *err) {
    rows rows =
        sql_rows(store,
                 SQL("SELECT id, token, (SELECT token = ?2 FROM changes WHERE id = ?1) FROM changes "
                     "ORDER BY id DESC LIMIT 1",
                     value_int(previous ? previous->last_change : 0), value_int(previous ? previous->last_token : 0)),
                 err);
    if (rows_next(&rows)) {
        snapshot->last_change = row_integer(&rows, 0);
        snapshot->last_token = row_integer(&rows, 1);
        *follows = row_int(&rows, 2) != 0;
    }
    return rows_close(&rows);
}

static bool load_members(store *store, const snapshot *previous, snapshot *snapshot, error *err) {
    catalog *families = &snapshot->families;
    bool follows = false;
    TRY(read_position(store, previous, snapshot, &follows, err));
    TRY(families_list(store, families, err));
    TRY(snapshot->members = arena_new(&families->arena, member *, families->count, err));

    gpu_list gpus = {0};
    bool ok = gpus_load(store, &gpus, err);
    for (size_t i = 0; ok && i < families->count; i++) {
        snapshot->members[i] = load_member(store, families->names[i], &gpus, follows ? previous : NULL, err);
        ok = snapshot->members[i] != NULL;
    }
    free(gpus.items);
    return ok;
}

snapshot *snapshot_load(store *store, const snapshot *previous, error *err) {
    snapshot *snapshot = calloc(1, sizeof *snapshot);
    if ((snapshot || error_out_of_memory(err)) && store_begin(store, STORE_READ, err) &&
        store_end(store, load_members(store, previous, snapshot, err), err)) {
        return snapshot;
    }
    snapshot_free(snapshot);
    return NULL;
}

void snapshot_free(snapshot *snapshot) {
    if (!snapshot) {
        return;
    }
    for (size_t i = 0; snapshot->members && i < snapshot->families.count; i++) {
        member *member = snapshot->members[i];
        if (member && --member->holders == 0) {
            family_index_free(member->index);
            free(member);
        }
    }
    catalog_free(&snapshot->families);
    free(snapshot);
}

const family_index *snapshot_find(const snapshot *snapshot, const char *family_name, error *err) {
    const member *member = find_member(snapshot, family_name);
    if (!member) {
        families_fail_unknown(&snapshot->families, family_name, err);
    } else if (!member->index) {
        error_set(err, ERROR_UNAVAILABLE, "%s", member->failure.message);
    }
    return member ? member->index : NULL;
}

size_t snapshot_count(const snapshot *snapshot) {
    return snapshot->families.count;
}

const char *snapshot_name(const snapshot *snapshot, size_t index) {
    return snapshot->families.names[index];
}
