#include "base/quantity.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/chars.h"

/* Reads digits with an optional point, and moves *at past them. Gives NaN for anything else. */
static double plain_number(const char **at) {
    const char *start = *at;
    double number = string_to_double(start, at);
    return *at > start && *at == start + strspn(start, "0123456789.") ? number : NAN;
}

static double duration_part(const char **at, bool may_be_bare) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 1e-3}, {"min", 60}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};

    double number = plain_number(at);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (string_starts_with(*at, units[i].name)) {
            *at += strlen(units[i].name);
            return number * units[i].seconds;
        }
    }
    return may_be_bare && **at == '\0' ? number : NAN;
}

bool duration_parse(const char *typed, double *result_s) {
    double seconds = 0;
    for (const char *at = typed; *at && !isnan(seconds);) {
        seconds += duration_part(&at, at == typed);
    }
    if (!(seconds > 0) || isinf(seconds)) {
        return false;
    }
    *result_s = seconds;
    return true;
}

bool size_parse(const char *typed, uint64_t *result_bytes) {
    static const char prefixes[] = "KMGT";
    const char *at = typed;
    double bytes = plain_number(&at);
    at += *at == ' ';

    const char *prefix = *at ? strchr(prefixes, toupper((unsigned char)*at)) : NULL;
    if (prefix) {
        bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
        at += at[1] == 'i' ? 2 : 1;
    }
    if ((*at && strcasecmp(at, "B") != 0) || !(bytes >= 1 && bytes < 0x1p63)) {
        return false;
    }
    *result_bytes = (uint64_t)bytes;
    return true;
}
