#include "api/client/token.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "base/files.h"

#define SPACES " \t\r\n"

static bool take_token(const char *given, const char *origin, token *result, error *err) {
    given = string_after_bom(given);
    given += strspn(given, SPACES);
    size_t length = 0;
    while (given[length] > ' ' && given[length] <= '~') {
        length++;
    }

    if (length == 0 || length >= sizeof result->text || given[length + strspn(given + length, SPACES)]) {
        return error_set(err, ERROR_INVALID,
                         "%s must hold one word of printable ASCII, under %zu bytes; `openssl rand -hex 32` makes one",
                         origin, sizeof result->text);
    }
    string_copy(result->text, length + 1, given);
    return true;
}

bool token_load(const char *path, token *result, error *err) {
    *result = (token){0};
    if (!path) {
        const char *variable = getenv("TUNER_TOKEN");
        return !variable || !variable[0] || take_token(variable, "TUNER_TOKEN", result, err);
    }

    text content = {0};
    bool ok =
        file_read(path, 2 * sizeof result->text, &content, err) && take_token(text_string(&content), path, result, err);
    text_free(&content);
    return ok;
}
