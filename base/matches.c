#include "base/matches.h"

#include <string.h>

#include "base/text.h"

bool folder_match(const char *folder, const char *pattern, glob_t *result, error *err) {
    text whole = {0};
    for (const char *at = folder; *at; at++) {
        text_printf(&whole, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    }
    text_printf(&whole, "/%s", pattern);

    *result = (glob_t){0};
    bool ok =
        text_check(&whole, err) && (glob(whole.data, 0, NULL, result) != GLOB_NOSPACE || error_out_of_memory(err));
    text_free(&whole);
    return ok;
}
