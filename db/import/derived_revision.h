/* How another tuner's results join those that the database already has under their name. */
#ifndef DB_IMPORT_DERIVED_REVISION_H
#define DB_IMPORT_DERIVED_REVISION_H

#include "db/store/store.h"
#include "kernels/model/family.h"

/* The family of a manifest that has no sources. */
family *derived_revision_load(json_t *manifest, error *err);

/* Appends to a parameter's values those of `more` that are new, as 1.0 is not after 1. It releases `more`. */
bool derived_values_add(json_t *list, json_t *more, error *err);

/*
 * Stores a revision that was derived from results. A family that can be run stays as it is; one that only holds
 * results gains the new values. Fails when the dimensions or parameters are not that family's.
 */
bool derived_revision_add(store *store, const family *derived, int64_t *family_id, error *err);

/* For one that another database has derived: the current revision gains its values, if it is derived too and fits. */
bool derived_revision_join(store *store, const family *other, error *err);

#endif
