/* A family's constraints and launches as the two C functions that rule.h calls `allows` and `launches`. */
#ifndef API_EXPORT_HEADER_CHECK_CODE_H
#define API_EXPORT_HEADER_CHECK_CODE_H

#include "api/export/header/body.h"
#include "db/lookup/family_index.h"

/* Appends tuner_NAME_allows and tuner_NAME_launches. `possible` gets, for each choice, whether it is ever legal. */
bool check_code_append(const ranking *ranking, header_body *body, bool *possible, error *err);

#endif
