/* Asks the lookup rule on a person's behalf, and words its answer. All but the header come through here. */
#ifndef DB_LOOKUP_ANSWER_H
#define DB_LOOKUP_ANSWER_H

#include "db/lookup/family_index.h"
#include "db/lookup/query.h"

/* It borrows from the family index and from the query. */
typedef struct {
    const ranking *ranking;
    tuner_match match;
    tuner_gpu gpu; /* With its whole name and its zeros filled in. The name is NULL if none was given. */
    bool gpu_is_stored;
    shape shape;
    l2_state l2;
    size_t choice;
    const winner_status *source; /* NULL for the default. */
    double distance;
    const int64_t *alignments; /* Bytes that it needs, by buffer. 0 for one that callers do not pass. */
    bool replaces_other_code;  /* The winner at this shape is of other code, so this stands in for it. */
} answer;

extern const char *const match_names[TUNER_MATCH_DEFAULT + 1]; /* "none", "exact", "nearest_shape", ... */

/*
 * No legal configuration is ERROR_NOT_FOUND; the result then still says what was asked. For the answer after this one,
 * pass its `choice` to tuner_refuse with the query's `needs`, and ask again.
 */
bool answer_find(const family_index *index, const query *query, answer *result, error *err);

/* The object that docs/lookup.md describes. */
void answer_append_json(const answer *answer, text *out);

/* Answers one query, reading no more than it needs. It takes the family over, and is false if that is NULL. */
bool answer_ask(store *store, family *family, const query *query, text *json, error *err);

#endif
