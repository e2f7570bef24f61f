/* A family's named choices and parameters as C types. */
#ifndef API_EXPORT_HEADER_TYPE_CODE_H
#define API_EXPORT_HEADER_TYPE_CODE_H

#include "api/export/header/body.h"

/* Appends an enum for each named choice and each string parameter, and then tuner_NAME_config, _alignments and _answer.
 */
bool type_code_append(const family *family, header_body *body, error *err);

/* Appends the members of a tuner_NAME_config, with commas between them. */
void type_code_append_values(const family *family, const config *config, text *out);

#endif
