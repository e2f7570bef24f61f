/*
 * Evidence as the database and exports spell it. It goes by names, so that it outlives an edit of the manifest:
 *
 *     {"checks": 1, "least": {"n": 1}, "most": {"n": 4096}, "most_volume": 4096.0, "alignments": {"x": 16}}
 */
#ifndef DB_STORE_EVIDENCE_JSON_H
#define DB_STORE_EVIDENCE_JSON_H

#include "kernels/model/evidence.h"

static inline bool evidence_limits_shapes(const evidence *evidence) {
    return evidence->checks_version > 0 || evidence->most_volume > 0;
}

/* For a variant that is known to be right at this shape alone. */
evidence evidence_of_one_shape(const family *family, const shape *shape);

/* Appends nothing for evidence that limits nothing, or is NULL. */
void evidence_append_json(const family *family, const evidence *evidence, text *out);

/* A dimension that the object does not name stays at its value in `tuned`. A NULL object limits nothing. */
bool evidence_from_json(const family *family, const shape *tuned, const json_t *object, evidence *result, error *err);

/* The same, from a column. What cannot be read vouches for the tuned shape alone. */
evidence evidence_from_column(const family *family, const shape *tuned, const char *column);

#endif
