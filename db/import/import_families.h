/*
 * The revisions that one export brings, and what has to be decided again because of it. Records only add facts. Which
 * revision is current and which results win is settled at the end of the export, from all that is then stored.
 */
#ifndef DB_IMPORT_IMPORT_FAMILIES_H
#define DB_IMPORT_IMPORT_FAMILIES_H

#include "base/map.h"
#include "db/store/selection.h"

typedef struct {
    int64_t id;
    const family *family; /* The revision that is current where the export was made, or else its last. */
    bool is_stated_current;
    digest lineage;        /* Before the export; see revisions_digest_lineage. */
    problem_ids touched;   /* In any order, and with repeats. */
    problem_ids failed_at; /* Those of them with a failure. */
} imported_family;

typedef struct {
    family *family;
    imported_family *owner;
} imported_revision;

/* Start from {.store = store}, and the two flags. */
typedef struct {
    store *store;
    bool is_upload;      /* A choice of revision that was made elsewhere does not count. */
    bool lists_in_order; /* As in format 1, where each revision replaced the one before. */
    arena arena;
    map families;  /* By name. */
    map revisions; /* By id. */
} imported_families;

bool imported_families_take_revision(imported_families *all, const json_t *record, error *err);
bool imported_families_take_succession(imported_families *all, const json_t *record, error *err);

/* NULL when no earlier record had this id. */
const imported_revision *imported_families_find(const imported_families *all, const digest *id);

bool imported_family_touch(imported_family *family, int64_t problem_id, bool has_failed, error *err);

bool imported_families_settle(imported_families *all, error *err);
void imported_families_free(imported_families *all);

#endif
