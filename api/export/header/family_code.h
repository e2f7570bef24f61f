/* One family's part of the exported header: its types, its constraints, its tables and tuner_NAME_best. */
#ifndef API_EXPORT_HEADER_FAMILY_CODE_H
#define API_EXPORT_HEADER_FAMILY_CODE_H

#include "api/export/header/body.h"
#include "db/lookup/family_index.h"

bool family_code_append(const ranking *ranking, header_body *body, error *err);

#endif
