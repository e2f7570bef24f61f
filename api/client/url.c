#include "api/client/url.h"

#include <stdio.h>
#include <string.h>

#include "base/chars.h"

shown_url url_shown(const char *url) {
    const char *at_sign = strrchr(url, '@');
    size_t word = string_word_length(url);
    size_t scheme = at_sign && string_starts_with(url + word, "://") ? word + strlen("://") : 0;

    shown_url result;
    snprintf(result.text, sizeof result.text, "%.*s%s", (int)scheme, url, at_sign ? at_sign + 1 : url);
    return result;
}
