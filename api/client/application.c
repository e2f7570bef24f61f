#include "api/client/application.h"

#include <stdlib.h>
#include <string.h>

#include "api/client/http_call.h"
#include "base/chars.h"
#include "base/json_text.h"

enum {
    SILENCE_S = 30,
    TIME_LIMIT_S = 300,
    MAX_EXPORT_BYTES = 1 << 30
};

bool server_address_read(const char *url, server_address *result, error *err) {
    *result = (server_address){0};
    TRY(http_check_url(url, err));
    TRY(string_copy(result->url, sizeof result->url, url) ||
        error_set(err, ERROR_INVALID, "a server's URL has under %zu bytes", sizeof result->url));
    for (size_t length = strlen(url); result->url[length - 1] == '/' && result->url[length - 2] != ':'; length--) {
        result->url[length - 1] = '\0';
    }

    const char *ca_file = getenv("TUNER_CA_FILE");
    if (ca_file && ca_file[0] && !realpath(ca_file, result->ca_file)) {
        return error_set_errno(err, "cannot read %s, which TUNER_CA_FILE names", ca_file);
    }
    TRY(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK || error_set(err, ERROR_SYSTEM, "libcurl does not start"));
    return token_load(NULL, &result->token, err);
}

static remote remote_of(const server_address *server, const atomic_bool *is_cancelled) {
    return (remote){
        .url = server->url,
        .token = server->token.text[0] ? server->token.text : NULL,
        .ca_file = server->ca_file[0] ? server->ca_file : NULL,
        .silence_s = SILENCE_S,
        .time_limit_s = TIME_LIMIT_S,
        .never_retries = true,
        .is_cancelled = is_cancelled,
    };
}

bool server_fetch_winners(const server_address *server, const digest *held, FILE *out, const atomic_bool *is_cancelled,
                          error *err) {
    remote remote = remote_of(server, is_cancelled);
    http_call call = http_call_begin(&remote, "/v1/export?format=jsonl");
    call.download = out;
    call.max_download_bytes = MAX_EXPORT_BYTES;
    call.held = *held;
    bool ok = http_call_perform(&call, err) && (fflush(out) == 0 || error_set_errno(err, "cannot keep the export"));
    return http_call_end(&call, ok);
}

bool server_report_misses(const server_address *server, json_t *misses, const atomic_bool *is_cancelled, error *err) {
    remote remote = remote_of(server, is_cancelled);
    http_call call = http_call_begin(&remote, "/v1/misses");
    text_take_json(&call.json, json_pack("{sO}", "misses", misses));
    return http_call_end(&call, http_call_perform(&call, err));
}
