/* The check of db/lookup/launch_check.c as C statements, for the function that rule.h calls `launches`. */
#ifndef API_EXPORT_HEADER_LAUNCH_CHECK_CODE_H
#define API_EXPORT_HEADER_LAUNCH_CHECK_CODE_H

#include "base/map.h"
#include "kernels/model/family.h"

/*
 * Statements that return 0 if a launch of this configuration does not fit. A step that cannot be translated, for the
 * reasons in translate.h, is taken to fit.
 * The addresses of such steps are added to `left_out`. With no configuration, it is for any, as in translate.h.
 */
bool launch_check_code_append(const family *family, const config *config, text *out, map *left_out, error *err);

#endif
