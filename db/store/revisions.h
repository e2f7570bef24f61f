/*
 * A family's revisions, and which of them is current: the one that answers when only the name is known.
 *
 * The first to be stored is current. After that it moves only by revisions_choose, or forwards to a successor. A
 * revision succeeds what was tuned before it from the same checkout, or into the same database, provided that it is
 * the younger of the two. So neither an empty database, nor a copy of a server's, nor a clock gives old code a way in.
 */
#ifndef DB_STORE_REVISIONS_H
#define DB_STORE_REVISIONS_H

#include "base/map.h"
#include "db/store/store.h"
#include "kernels/model/family.h"

/* Newest first, as {"id", "current", "replaces", "first_tuned_at", "last_run_at", "runs"}. */
json_t *revisions_list(store *store, const char *family_name, error *err);

/* The stored revision whose id starts with `typed`, which may also be "current". Else ERROR_NOT_FOUND. */
bool revisions_find(store *store, const char *family_name, const char *typed, digest *result, error *err);

/* Makes that one current, and gives its winners back. */
bool revisions_choose(store *store, const char *family_name, const char *typed, error *err);

bool revisions_is_current(store *store, const family *family, bool *result, error *err);

/* Appends, for a revision that is stored but not current, what its user should know. It ends in a newline. */
bool revisions_note(store *store, const family *family, text *out, error *err);

/* Whether one could be an edit of the other, by their shapes, operands and parameters. */
bool revisions_are_alike(const family *a, const family *b);

/* The rest is for runs and imports, within a writing transaction. */

/* Of the host and the manifest's path. Empty for a built-in family. */
digest revisions_checkout(const family *family);

/* Stores what is about to be tuned here, with what it succeeds. Call it before the run is added. */
bool revisions_add_tuned(store *store, const family *family, int64_t *family_id, error *err);

/* `adopted_at` is when it was first tuned, or 0. This leaves the current revision as it is. */
bool revisions_add(store *store, const family *family, int64_t adopted_at, int64_t *family_id, error *err);
bool revisions_add_succession(store *store, int64_t family_id, const digest *revision, const digest *replaces,
                              error *err);
bool revisions_make_current(store *store, int64_t family_id, const digest *revision, error *err);

/* Follows another database's revisions_choose, unless something later is known. */
bool revisions_add_choice(store *store, int64_t family_id, const digest *revision, int64_t chosen_at, error *err);

/* Moves on to the last successor. If the current revision is none, or was never tuned, it starts from `offered`. */
bool revisions_advance(store *store, int64_t family_id, const digest *offered, error *err);

/* Of all that selection.h needs to know about a family's revisions. When it changes, every winner may. */
bool revisions_digest_lineage(store *store, const char *family_name, digest *result, error *err);

/* Adds the digests of all that the revision succeeds, directly or not. */
bool revisions_load_predecessors(store *store, const family *family, map *digests, int64_t *adopted_at, error *err);

#endif
