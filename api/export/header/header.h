/* The exported header: the lookup rule with some families' winners. docs/header.md describes it. */
#ifndef API_EXPORT_HEADER_HEADER_H
#define API_EXPORT_HEADER_HEADER_H

#include "db/lookup/family_index.h"

/* Depends on the winners, failures, GPU models and revisions alone: not on times, dates or the order of tuning. */
bool header_append_over(const family_index *const *families, size_t count, l2_state l2, interconnect link, text *out,
                        error *err);

/* With the strongest link that has a winner. */
bool header_append(const family_index *const *families, size_t count, l2_state l2, text *out, error *err);

#endif
