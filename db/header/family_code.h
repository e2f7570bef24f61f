/* One family's part of the exported header: its types, its constraints, its tables and tuner_NAME_best. */
#ifndef DB_HEADER_FAMILY_CODE_H
#define DB_HEADER_FAMILY_CODE_H

#include "db/lookup/standings.h"

typedef struct {
    text code;
    json_t *defined; /* An object with the names that are taken, as its keys. */
    bool needs_arithmetic;
} header_body;

bool family_code_append(const ranking *ranking, header_body *body, error *err);

#endif
