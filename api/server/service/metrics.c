#include "api/server/service/metrics.h"

#include <inttypes.h>

#include "base/chars.h"

/* The last bucket has no bound. */
static const double bucket_bounds_s[METRICS_BUCKETS - 1] = {1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1, 10};

void metrics_count_request(route_metrics *route, unsigned status, double duration_s) {
    size_t bucket = 0;
    while (bucket < COUNT_OF(bucket_bounds_s) && duration_s > bucket_bounds_s[bucket]) {
        bucket++;
    }
    route->by_status_class[status / 100 % METRICS_STATUS_CLASSES]++;
    route->by_duration[bucket]++;
    route->total_ns += (uint64_t)(duration_s * 1e9);
}

void metrics_append_heading(const char *name, const char *type, const char *help, text *out) {
    text_printf(out, "# HELP tuner_%s %s\n# TYPE tuner_%s %s\n", name, help, name, type);
}

void metrics_append_label_value(const char *value, text *out) {
    text_append(out, "\"");
    for (; *value; value++) {
        text_append(out, *value == '"' || *value == '\\' || *value == '\n' ? "\\" : "");
        text_append_bytes(out, *value == '\n' ? "n" : value, 1);
    }
    text_append(out, "\"");
}

static void append_series(const char *name, const route_metrics *route, text *out) {
    text_printf(out, "tuner_%s{method=\"%s\",route=\"%s\"", name, route->method, route->path);
}

static void append_statuses(const route_metrics *route, text *out) {
    for (int hundreds = 0; hundreds < METRICS_STATUS_CLASSES; hundreds++) {
        if (route->by_status_class[hundreds] > 0) {
            append_series("requests_total", route, out);
            text_printf(out, ",status=\"%dxx\"} %" PRIu64 "\n", hundreds, (uint64_t)route->by_status_class[hundreds]);
        }
    }
}

static void append_durations(const route_metrics *route, text *out) {
    uint64_t count = 0;
    for (size_t i = 0; i < METRICS_BUCKETS; i++) {
        count += route->by_duration[i];
        append_series("request_duration_seconds_bucket", route, out);
        text_printf(out, ",le=\"%s\"} %" PRIu64 "\n",
                    i < COUNT_OF(bucket_bounds_s) ? string_from_double(bucket_bounds_s[i]).text : "+Inf", count);
    }
    append_series("request_duration_seconds_sum", route, out);
    text_printf(out, "} %s\n", string_from_double((double)route->total_ns / 1e9).text);
    append_series("request_duration_seconds_count", route, out);
    text_printf(out, "} %" PRIu64 "\n", count);
}

void metrics_append(const metrics *metrics, text *out) {
    metrics_append_heading("requests_total", "counter", "Requests answered.", out);
    for (size_t i = 0; i < METRICS_MAX_ROUTES; i++) {
        append_statuses(&metrics->routes[i], out);
    }

    metrics_append_heading("request_duration_seconds", "histogram", "From a request's headers to its reply.", out);
    for (size_t i = 0; i < METRICS_MAX_ROUTES; i++) {
        if (metrics->routes[i].total_ns > 0) {
            append_durations(&metrics->routes[i], out);
        }
    }

    metrics_append_heading("lookups_total", "counter", "Lookups, by how they were answered.", out);
    for (size_t i = 0; i < COUNT_OF(metrics->lookups); i++) {
        text_printf(out, "tuner_lookups_total{match=\"%s\"} %" PRIu64 "\n", match_names[i],
                    (uint64_t)metrics->lookups[i]);
    }

    metrics_append_heading("connections", "gauge", "Open connections.", out);
    text_printf(out, "tuner_connections %d\n", (int)metrics->connections);
}
