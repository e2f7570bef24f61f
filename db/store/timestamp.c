#include "db/store/timestamp.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    MICROSECONDS = 1000000
};
#define WHOLE_SECONDS "%Y-%m-%dT%H:%M:%S"

int64_t timestamp_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * MICROSECONDS + now.tv_nsec / 1000;
}

timestamp_text timestamp_format(int64_t moment) {
    time_t seconds = moment / MICROSECONDS;
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);

    timestamp_text result;
    size_t length = strftime(result.text, sizeof result.text, WHOLE_SECONDS, &parts);
    snprintf(result.text + length, sizeof result.text - length, ".%06dZ", (int)(moment % MICROSECONDS));
    return result;
}

bool timestamp_parse(const char *typed, int64_t *moment) {
    struct tm parts = {0};
    const char *rest = strptime(typed, WHOLE_SECONDS, &parts);
    rest = rest ? rest : strptime(typed, "%Y-%m-%d %H:%M:%S", &parts);
    if (!rest) {
        return false;
    }

    int day = parts.tm_mday;
    *moment = (int64_t)timegm(&parts) * MICROSECONDS;
    if (*rest == '.') {
        rest++;
        for (int64_t weight = MICROSECONDS / 10; weight > 0 && *rest >= '0' && *rest <= '9'; weight /= 10) {
            *moment += weight * (*rest++ - '0');
        }
    }

    struct tm zone = {0};
    rest = strptime(rest, "%z", &zone);
    *moment -= zone.tm_gmtoff * MICROSECONDS;

    /* timegm turns February 30 into a day of March. */
    return rest && !*rest && *moment >= 0 && parts.tm_mday == day;
}
