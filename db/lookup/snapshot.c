#include "db/lookup/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "db/store/families.h"
#include "db/store/sql.h"

typedef struct {
    int holders;
    int64_t generation;
    size_t gpu_count;    /* A family that is only installed has no generation to tell it of a new model. */
    family_index *index; /* Or NULL, for the reason in `failure`. */
    error failure;
} member;

struct snapshot {
    catalog families;
    member **members; /* One for each name. */
};

static int compare_names(const void *wanted, const void *name) {
    return strcmp(wanted, *(const char *const *)name);
}

static member *find_member(const snapshot *snapshot, const char *name) {
    const catalog *families = &snapshot->families;
    const char **found = bsearch(name, families->names, families->count, sizeof *found, compare_names);
    return found ? snapshot->members[found - families->names] : NULL;
}

static member *load_member(store *store, const char *name, const gpu_list *gpus, member *earlier, error *err) {
    int64_t generation = 0;
    if (!sql_integer(store, SQL("SELECT generation FROM families WHERE name = ?", value_string(name)), &generation,
                     err)) {
        return NULL;
    }
    if (earlier && earlier->generation == generation && earlier->gpu_count == gpus->count) {
        earlier->holders++;
        return earlier;
    }

    member *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (member){.holders = 1, .generation = generation, .gpu_count = gpus->count};
    result->index = family_index_load(store, name, gpus, &result->failure);

    /* Trouble with the machine may pass, so it is not remembered. */
    if (!result->index && result->failure.code == ERROR_SYSTEM) {
        *err = result->failure;
        free(result);
        return NULL;
    }
    return result;
}

static bool load_members(store *store, const snapshot *previous, snapshot *snapshot, error *err) {
    catalog *families = &snapshot->families;
    gpu_list gpus = {0};
    bool ok = gpus_load(store, &gpus, err) && families_list(store, families, err);
    snapshot->members = ok ? arena_new(&families->arena, member *, families->count, err) : NULL;

    ok = snapshot->members != NULL;
    for (size_t i = 0; ok && i < families->count; i++) {
        const char *name = families->names[i];
        snapshot->members[i] = load_member(store, name, &gpus, previous ? find_member(previous, name) : NULL, err);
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
