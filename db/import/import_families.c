#include "db/import/import_families.h"

#include <stdlib.h>
#include <string.h>

#include "db/import/derived_revision.h"
#include "db/import/fields.h"
#include "db/store/records.h"
#include "db/store/revisions.h"
#include "kernels/manifest/manifest.h"

enum {
    EARLIEST_DATE = 1000000 /* Format 1 numbered the revisions that were never tuned, in place of dating them. */
};

static imported_family *find_or_add_family(imported_families *all, const char *name, error *err) {
    imported_family *found = map_get(&all->families, name, strlen(name));
    if (found) {
        return found;
    }
    found = arena_new(&all->arena, imported_family, 1, err);
    TRY_OR(found && revisions_digest_lineage(all->store, name, &found->lineage, err), return NULL);
    return map_put(&all->families, name, strlen(name), found, err) ? found : NULL;
}

const imported_revision *imported_families_find(const imported_families *all, const digest *id) {
    return map_get(&all->revisions, id->hex, strlen(id->hex));
}

/* Takes the family over. An export may repeat a revision. */
static const imported_revision *keep_revision(imported_families *all, family *family, error *err) {
    const imported_revision *known = imported_families_find(all, &family->revision_id);
    imported_revision *added = known ? NULL : arena_new(&all->arena, imported_revision, 1, err);
    if (added && (added->owner = find_or_add_family(all, family->name, err)) &&
        map_put(&all->revisions, family->revision_id.hex, strlen(family->revision_id.hex), added, err)) {
        added->family = family;
        return added;
    }
    family_free(family);
    return known;
}

bool imported_families_take_revision(imported_families *all, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("id", "adopted_at", "content"), err);
    digest id = field_digest(&fields, "id");
    int64_t adopted_at = field_moment(&fields, "adopted_at");
    int64_t chosen_at = field_moment(&fields, "chosen_at");
    const char *content = field_string(&fields, "content");
    bool is_derived = field_truth(&fields, "derived");
    bool is_current = field_truth(&fields, "current");

    family *loaded = fields.ok ? manifest_load_revision(content, err) : NULL;
    const imported_revision *revision = loaded ? keep_revision(all, loaded, err) : NULL;
    TRY(revision);
    const family *family = revision->family;
    imported_family *owner = revision->owner;
    if (!digest_equal(&id, &family->revision_id)) {
        field_reject(&fields, "id", "the digest of \"content\", which seems to have been edited");
        return false;
    }

    TRY(is_derived ? derived_revision_add(all->store, family, &owner->id, err)
                   : revisions_add(all->store, family, adopted_at < EARLIEST_DATE ? 0 : adopted_at, &owner->id, err));
    if (all->lists_in_order && owner->family && owner->family != family && adopted_at >= EARLIEST_DATE) {
        TRY(revisions_add_succession(all->store, owner->id, &id, &owner->family->revision_id, err));
    }
    if (is_current || !owner->is_stated_current) {
        owner->family = family;
        owner->is_stated_current = is_current;
    }
    return chosen_at == 0 || all->is_upload || revisions_add_choice(all->store, owner->id, &id, chosen_at, err);
}

bool imported_families_take_succession(imported_families *all, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("family", "revision", "replaces"), err);
    const char *name = field_string(&fields, "family");
    digest revision = field_digest(&fields, "revision");
    digest replaces = field_digest(&fields, "replaces");
    const imported_family *family = map_get(&all->families, name, strlen(name));
    if (!family) {
        field_reject(&fields, "family", "that of an earlier revision");
    }
    return family && fields.ok && revisions_add_succession(all->store, family->id, &revision, &replaces, err);
}

static bool push_unless_last(problem_ids *ids, int64_t id, error *err) {
    return (ids->count > 0 && ids->items[ids->count - 1] == id) || array_push(ids, id, err);
}

bool imported_family_touch(imported_family *family, int64_t problem_id, bool has_failed, error *err) {
    return push_unless_last(&family->touched, problem_id, err) &&
           (!has_failed || push_unless_last(&family->failed_at, problem_id, err));
}

static int compare_ids(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void sort_distinct(problem_ids *ids) {
    if (ids->count == 0) {
        return;
    }
    qsort(ids->items, ids->count, sizeof *ids->items, compare_ids);
    size_t kept = 1;
    for (size_t i = 1; i < ids->count; i++) {
        ids->items[kept] = ids->items[i];
        kept += ids->items[i] != ids->items[kept - 1];
    }
    ids->count = kept;
}

static bool settle_family(store *store, imported_family *imported, error *err) {
    sort_distinct(&imported->failed_at);
    for (size_t i = 0; i < imported->failed_at.count; i++) {
        TRY(records_add_passes(store, imported->failed_at.items[i], err));
    }

    const family *family = imported->family;
    digest lineage;
    TRY(revisions_advance(store, imported->id, &family->revision_id, err));
    TRY(derived_revision_join(store, family, err));
    TRY(revisions_digest_lineage(store, family->name, &lineage, err));
    sort_distinct(&imported->touched);
    return selection_update(store, family, digest_equal(&lineage, &imported->lineage) ? &imported->touched : NULL, err);
}

bool imported_families_settle(imported_families *all, error *err) {
    for (map_entry *at = all->families.entries; at; at = map_next(at)) {
        TRY(settle_family(all->store, map_value(at), err));
    }
    return true;
}

void imported_families_free(imported_families *all) {
    for (map_entry *at = all->families.entries; at; at = map_next(at)) {
        imported_family *family = map_value(at);
        free(family->touched.items);
        free(family->failed_at.items);
    }
    for (map_entry *at = all->revisions.entries; at; at = map_next(at)) {
        family_free(((imported_revision *)map_value(at))->family);
    }
    map_free(&all->families);
    map_free(&all->revisions);
    arena_free(&all->arena);
}
