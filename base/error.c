#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/chars.h"

/* Sets the message to the formatted text, then ": " and `cause` if there is one. Arguments may point into `err`. */
__attribute__((format(printf, 3, 0))) static void compose(error *err, const char *cause, const char *format,
                                                          va_list arguments) {
    char message[2 * sizeof err->message];
    vsnprintf(message, sizeof err->message, format, arguments);

    if (cause) {
        size_t length = strlen(message);
        snprintf(message + length, sizeof message - length, ": %s", cause);
    }
    string_copy(err->message, sizeof err->message, message);
}

void error_format(error *err, error_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(err, NULL, format, arguments);
    va_end(arguments);

    err->code = code;
    err->field[0] = '\0';
}

void error_format_errno(error *err, const char *format, ...) {
    char storage[128];
    const char *cause = strerror_r(errno, storage, sizeof storage);

    va_list arguments;
    va_start(arguments, format);
    compose(err, cause, format, arguments);
    va_end(arguments);

    err->code = ERROR_SYSTEM;
    err->field[0] = '\0';
}

void error_format_prefix(error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(err, err->message, format, arguments);
    va_end(arguments);
}

void error_name_field(error *err, const char *field) {
    string_copy(err->field, sizeof err->field, field);
}
