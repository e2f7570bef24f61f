#include "tuner/verify/checks/check.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define CHECK_ROW(id, function, occasion, title) {function, occasion, title},

static const struct {
    bool (*run)(const check_subject *subject, check_result *result, error *err);
    check_occasion occasion;
    const char *title;
} table[CHECK_COUNT] = {CHECKS(CHECK_ROW)};

check_set checks_for(check_occasion occasion) {
    check_set checks = 0;
    for (int id = 0; id < CHECK_COUNT; id++) {
        checks |= table[id].occasion == occasion ? CHECK_BIT(id) : 0;
    }
    return checks;
}

const char *check_title(check_id id) {
    return table[id].title;
}

bool checks_run(check_set checks, const check_subject *subject, check_result *result, error *err) {
    *result = (check_result){0};
    for (int id = 0; id < CHECK_COUNT && !result->wrong; id++) {
        check_result own = {0};
        TRY(!(checks & CHECK_BIT(id)) || table[id].run(subject, &own, err));
        check_excuse_failures(subject, false);
        *result = own.reason[0] ? own : *result;
    }
    return true;
}

void check_excuse_failures(const check_subject *subject, bool excused) {
    if (subject->set_blame) {
        subject->set_blame(subject->context, !excused);
    }
}

void check_add_conditions(check_result *result, const char *format, ...) {
    if (!result->wrong) {
        return;
    }
    char conditions[sizeof result->reason];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(conditions, sizeof conditions, format, arguments);
    va_end(arguments);

    size_t length = strlen(result->reason);
    snprintf(result->reason + length, sizeof result->reason - length, "; %.300s", conditions);
    result->needed = (error_line){0}; /* A wider tolerance is no cure for this. */
}
