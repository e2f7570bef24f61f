#include "tuner/measure/mismatch.h"

#include <math.h>
#include <string.h>

#include "base/chars.h"

#define NEEDS_ABSOLUTE "; a near miss, which needs an absolute tolerance of "
#define NEEDS_RELATIVE " beside the relative "
#define TAKES ", and takes "

/* One digit, with room for other inputs. */
static double with_margin(double needed) {
    double unit = pow(10, floor(log10(2 * needed)));
    return needed == 1 ? 1 : ceil(2 * needed / unit) * unit; /* An integer that is off by one needs just that. */
}

void mismatch_append_near_miss(near_miss miss, text *detail) {
    text_printf(detail, NEEDS_ABSOLUTE "%g" NEEDS_RELATIVE "%g", with_margin(miss.needed.absolute),
                miss.needed.relative);
    if (miss.time_us > 0) {
        text_printf(detail, TAKES "%.2f us", miss.time_us);
    }
}

/* 0 if the words are not there. */
static double number_after(const char *detail, const char *words) {
    const char *found = strstr(detail, words);
    const char *end = NULL;
    return found ? string_to_double(found + strlen(words), &end) : 0;
}

bool mismatch_read_near_miss(const char *detail, near_miss *result) {
    *result = (near_miss){{number_after(detail, NEEDS_ABSOLUTE), number_after(detail, NEEDS_RELATIVE)},
                          number_after(detail, TAKES)};
    return result->needed.absolute > 0;
}

static bool states_exactness(const tolerance *tolerance) {
    return tolerance->is_stated && tolerance->absolute == 0;
}

bool mismatch_is_outdated(const family *family, const trial *trial) {
    const char *detail = trial->detail;
    if (trial->outcome != OUTCOME_WRONG || !strstr(detail, MISMATCH_EXPECTED) || strstr(detail, "changed an input")) {
        return false;
    }
    if (!strstr(detail, MISMATCH_STATED_EXACT)) {
        return !strstr(detail, MISMATCH_WITHIN) && !strstr(detail, MISMATCH_UNWRITTEN);
    }

    /* A fingerprint does not tell a tolerance of 0 from none. */
    bool is_exact = false;
    for (size_t i = 0; i < family->case_count; i++) {
        is_exact |= states_exactness(&family->cases[i].tolerance);
    }
    for (size_t i = 0; i < family->buffer_count; i++) {
        is_exact |= states_exactness(&family->buffers[i].tolerance);
    }
    return !is_exact;
}

/* The length of "y[7] is ", or 0 for any other kind of failure. A check that adds conditions does so after a ";". */
static size_t element_length(const char *detail) {
    const char *end = strstr(detail, "] is ");
    bool is_plain = end && strstr(detail, MISMATCH_EXPECTED) && !strstr(detail, "changed an input") &&
                    !strstr(detail, MISMATCH_UNWRITTEN) && !strchr(detail, ';');
    return is_plain ? (size_t)(end - detail) + strlen("] is ") : 0;
}

bool mismatches_agree(const char *a, const char *b) {
    size_t length = element_length(a);
    if (length == 0 || length != element_length(b) || strncmp(a, b, length) != 0) {
        return false;
    }
    double first = number_after(a, "] is ");
    double second = number_after(b, "] is ");
    return isfinite(first) && fabs(first - second) <= 2 * number_after(a, MISMATCH_WITHIN);
}
