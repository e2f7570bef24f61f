/* A family's constraints as the C function that rule.h calls `allows`. */
#ifndef DB_HEADER_CONSTRAINT_CODE_H
#define DB_HEADER_CONSTRAINT_CODE_H

#include "db/header/body.h"
#include "db/lookup/standings.h"

/* Appends tuner_NAME_allows. `possible` gets, for each choice, whether any query could find it legal. */
bool constraint_code_append(const ranking *ranking, header_body *body, bool *possible, error *err);

#endif
