/* One family's part of the exported header: its types, its constraints, its tables and tuner_NAME_best. */
#ifndef DB_HEADER_FAMILY_CODE_H
#define DB_HEADER_FAMILY_CODE_H

#include "db/header/body.h"
#include "db/lookup/standings.h"

bool family_code_append(const ranking *ranking, header_body *body, error *err);

#endif
