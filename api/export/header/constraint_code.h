/* A family's constraints as the C function that rule.h calls `allows`. */
#ifndef API_EXPORT_HEADER_CONSTRAINT_CODE_H
#define API_EXPORT_HEADER_CONSTRAINT_CODE_H

#include "api/export/header/body.h"
#include "db/lookup/family_index.h"

/* Appends tuner_NAME_allows. `possible` gets, for each choice, whether any query could find it legal. */
bool constraint_code_append(const ranking *ranking, header_body *body, bool *possible, error *err);

#endif
