/*
 * A shape as the arguments of an exported function. Where a family has dimensions whose default is an expression, each
 * function comes in two forms: one that leaves those out, and one that ends in _full and takes them all.
 */
#ifndef API_EXPORT_HEADER_SHAPE_CODE_H
#define API_EXPORT_HEADER_SHAPE_CODE_H

#include "api/export/header/body.h"

typedef enum {
    FORM_PLAIN,
    FORM_FULL
} function_form;

function_form shape_code_last_form(const family *family);

static inline const char *shape_code_suffix(function_form form) {
    return form == FORM_FULL ? "_full" : "";
}

/* Appends "int64_t batch, int64_t n, ". */
void shape_code_append_parameters(const family *family, function_form form, text *out);

/* Statements that gather those parameters, and the defaults of the rest, in the array tuner_shape. */
void shape_code_append_array(const family *family, function_form form, text *out);

/* Defines what those statements call. */
bool shape_code_define(const family *family, header_body *body, error *err);

#endif
