/* What a call of a family takes and gives, for bindings that work out shapes themselves, on symbolic sizes too. */
#ifndef API_C_SIGNATURE_H
#define API_C_SIGNATURE_H

#include "api/c/request.h"

/* Expressions name only dimensions and their own loops' variables. The GPU is detected only if one depends on it. */
bool signature_append_json(request *request, text *out, error *err);

#endif
