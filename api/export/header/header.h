/* The exported header: the lookup rule with some families' winners. docs/header.md describes it. */
#ifndef API_EXPORT_HEADER_HEADER_H
#define API_EXPORT_HEADER_HEADER_H

#include "db/lookup/family_index.h"

/* Depends on the winners, cross-measurements, failures, GPU models and revisions alone: not on dates or order. */
bool header_append_over(const family_index *const *families, size_t count, l2_state l2, interconnect link, text *out,
                        error *err);

/* With the strongest link that has a winner. */
bool header_append(const family_index *const *families, size_t count, l2_state l2, text *out, error *err);

/* The text of db/lookup/rule.h, with all that it includes. */
void header_append_rule(text *out);

#endif
