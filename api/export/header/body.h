/* The families' part of a header while it is written, in which no name may be defined twice. */
#ifndef API_EXPORT_HEADER_BODY_H
#define API_EXPORT_HEADER_BODY_H

#include "base/map.h"
#include "kernels/model/family.h"

typedef struct {
    text code;
    map defined; /* The set of names that are taken. */
    bool needs_arithmetic;
    bool checks_launches;
} header_body;

/* Takes the name that the code ends with, from `start` on. */
bool body_define(header_body *body, size_t start, const family *family, error *err);

/* Appends tuner_FAMILY_SUFFIX, and takes that name. */
bool body_append_name(header_body *body, const family *family, const char *suffix, error *err);

#endif
