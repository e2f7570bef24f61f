/* Counters that any thread may bump, and Prometheus's text format. Start from {0}. */
#ifndef API_SERVER_SERVICE_METRICS_H
#define API_SERVER_SERVICE_METRICS_H

#include <stdatomic.h>

#include "db/lookup/answer.h"

enum {
    METRICS_MAX_ROUTES = 40,
    METRICS_STATUS_CLASSES = 6,
    METRICS_BUCKETS = 8
};

typedef _Atomic uint64_t counter;

typedef struct {
    const char *method; /* These two are set before any request is counted. */
    const char *path;
    counter by_status_class[METRICS_STATUS_CLASSES];
    counter by_duration[METRICS_BUCKETS];
    counter total_ns;
} route_metrics;

typedef struct {
    route_metrics routes[METRICS_MAX_ROUTES];
    counter lookups[TUNER_MATCH_DEFAULT + 1];
    atomic_int connections;
} metrics;

void metrics_count_request(route_metrics *route, unsigned status, double duration_s);
void metrics_append(const metrics *metrics, text *out);

/* For the metrics that are read from elsewhere. `name` goes without the prefix tuner_. */
void metrics_append_heading(const char *name, const char *type, const char *help, text *out);
void metrics_append_label_value(const char *value, text *out);

#endif
