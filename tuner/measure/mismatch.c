#include "tuner/measure/mismatch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ON_RANK "on rank "
#define EXPECTED ", expected "
#define NEEDS_ABSOLUTE "; a near miss, which needs an absolute tolerance of "
#define NEEDS_RELATIVE " beside the relative "
#define TAKES ", and takes "

/* opening, "y[7] is 2", ", expected 3", closing, what is allowed. The first that fits a detail is its cause. */
static const struct {
    const char *opening;
    bool has_expected;
    const char *closing;
    int allowed_digits; /* 0 where that is not given. */
} wordings[MISMATCH_CAUSE_COUNT] = {
    [MISMATCH_BEYOND_TOLERANCE] = {"", true, " within ", 2},
    [MISMATCH_NOT_EXACT] = {"", true, " exactly, as the tolerance says", 0},
    [MISMATCH_UNWRITTEN] = {"", true, ", as if never written", 0},
    [MISMATCH_CHANGED_INPUT] = {"it changed an input: ", true, "", 0},
    [MISMATCH_RESIDUAL] = {"", false, ", and the checker's bound is ", 6},
    [MISMATCH_UNEXPLAINED] = {"", true, "", 0},
};

void mismatch_append(const mismatch *mismatch, text *detail) {
    mismatch_cause cause = mismatch->cause;
    text_printf(detail, "%s%s[%" PRIu64 "] is %s", wordings[cause].opening, mismatch->buffer, mismatch->index,
                mismatch->got.text);
    if (wordings[cause].has_expected) {
        text_printf(detail, EXPECTED "%s", mismatch->expected.text);
    }
    text_append(detail, wordings[cause].closing);
    if (wordings[cause].allowed_digits > 0) {
        text_printf(detail, "%.*g", wordings[cause].allowed_digits, mismatch->allowed);
    }
}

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

/* Each of these moves *at past what it finds. */
static bool take_words(const char **at, const char *words) {
    TRY(string_starts_with(*at, words));
    *at += strlen(words);
    return true;
}

static bool take_until(const char **at, const char *stops, char *result, size_t capacity) {
    size_t length = strcspn(*at, stops);
    TRY(length > 0 && length < capacity);
    memcpy(result, *at, length);
    result[length] = '\0';
    *at += length;
    return true;
}

static double take_number(const char **at, const char *words) {
    return take_words(at, words) ? string_to_double(*at, at) : 0;
}

static bool read_as(mismatch_cause cause, const char *at, mismatch *result) {
    char index[24];
    *result = (mismatch){.cause = cause};
    TRY(take_words(&at, wordings[cause].opening) && take_until(&at, "[ ", result->buffer, sizeof result->buffer));
    TRY(take_words(&at, "[") && take_until(&at, "]", index, sizeof index) && string_is_digits(index));
    TRY(take_words(&at, "] is ") && take_until(&at, ",", result->got.text, sizeof result->got.text));
    TRY(!wordings[cause].has_expected ||
        (take_words(&at, EXPECTED) && take_until(&at, ",; ", result->expected.text, sizeof result->expected.text)));
    TRY(take_words(&at, wordings[cause].closing));

    result->index = strtoull(index, NULL, 10);
    result->allowed = wordings[cause].allowed_digits > 0 ? take_number(&at, "") : 0;
    at += strcspn(at, ";");
    result->has_conditions = *at != '\0';
    result->near_miss.needed.absolute = take_number(&at, NEEDS_ABSOLUTE);
    result->near_miss.needed.relative = take_number(&at, NEEDS_RELATIVE);
    result->near_miss.time_us = take_number(&at, TAKES);
    return true;
}

mismatch mismatch_read(const char *detail) {
    if (take_words(&detail, ON_RANK)) {
        detail += strspn(detail, "0123456789: ");
    }
    for (mismatch_cause cause = MISMATCH_NONE + 1; cause < MISMATCH_CAUSE_COUNT; cause++) {
        mismatch found;
        if (read_as(cause, detail, &found)) {
            return found;
        }
    }
    return (mismatch){.cause = MISMATCH_NONE};
}

bool mismatch_read_near_miss(const char *detail, near_miss *result) {
    *result = mismatch_read(detail).near_miss;
    return result->needed.absolute > 0;
}

static bool states_exactness(const tolerance *tolerance) {
    return tolerance->is_stated && tolerance->absolute == 0;
}

bool mismatch_is_outdated(const family *family, const trial *trial) {
    mismatch_cause cause = trial->outcome == OUTCOME_WRONG ? mismatch_read(trial->detail).cause : MISMATCH_NONE;
    if (cause != MISMATCH_NOT_EXACT) {
        return cause == MISMATCH_UNEXPLAINED;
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

static bool is_plain_result(const mismatch *mismatch) {
    mismatch_cause cause = mismatch->cause;
    return !mismatch->has_conditions &&
           (cause == MISMATCH_BEYOND_TOLERANCE || cause == MISMATCH_NOT_EXACT || cause == MISMATCH_UNEXPLAINED);
}

bool mismatches_agree(const char *a, const char *b) {
    mismatch first = mismatch_read(a);
    mismatch second = mismatch_read(b);
    if (!is_plain_result(&first) || !is_plain_result(&second) || !string_equal(first.buffer, second.buffer) ||
        first.index != second.index) {
        return false;
    }
    const char *end = NULL;
    double got = string_to_double(first.got.text, &end);
    return isfinite(got) && fabs(got - string_to_double(second.got.text, &end)) <= 2 * first.allowed;
}
