#include "api/client/http_call.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/client/retry.h"
#include "base/chars.h"
#include "base/files.h"
#include "base/version.h"
#include "db/store/timestamp.h"

enum {
    CANCELLATION_POLL_MS = 50,
    CONNECT_TIMEOUT_S = 10,
    SILENCE_TIMEOUT_S = 300, /* A large upload is answered only once it is stored. */
    MAX_REPLY_BYTES = 256 << 20,
};

http_call http_call_begin(const remote *remote, const char *path) {
    http_call result = {.remote = remote, .curl = curl_easy_init()};
    size_t length = strlen(remote->url);
    while (length > 0 && remote->url[length - 1] == '/') {
        length--;
    }
    text_printf(&result.url, "%.*s%s", (int)length, remote->url, path);
    return result;
}

bool http_call_end(http_call *call, bool ok) {
    curl_easy_cleanup(call->curl);
    text_free(&call->url);
    text_free(&call->json);
    text_free(&call->reply);
    return ok;
}

void http_call_add_escaped(http_call *call, const char *string) {
    char *escaped = call->curl ? curl_easy_escape(call->curl, string, 0) : NULL;
    text_append(&call->url, escaped ? escaped : "");
    call->url.failed |= !escaped;
    curl_free(escaped);
}

void http_call_add_parameter(http_call *call, const char *name, const char *value) {
    if (value) {
        text_printf(&call->url, "%c%s=", strchr(text_string(&call->url), '?') ? '&' : '?', name);
        http_call_add_escaped(call, value);
    }
}

static long status_of(const http_call *call) {
    long status = 0;
    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool fail_not_a_tuner(const http_call *call, error_code code, error *err) {
    return error_set(err, code, "%s answered with status %ld; is it a tuner server?", url_shown(call->remote->url).text,
                     status_of(call));
}

static size_t receive(char *bytes, size_t one, size_t size, void *context) {
    http_call *call = context;
    error *err = &call->write_error;
    if (call->download && status_of(call) == 200) {
        TRY_OR(!call->max_download_bytes || ftell(call->download) < call->max_download_bytes ||
                   error_set(err, ERROR_LIMIT, "the export of %s is too large", url_shown(call->remote->url).text),
               return 0);
        bool written =
            fwrite(bytes, one, size, call->download) == size || error_set_errno(err, "cannot write the export");
        return written ? size : 0;
    }

    text_append_bytes(&call->reply, bytes, size);
    bool kept = text_check(&call->reply, err) &&
                (call->reply.length <= MAX_REPLY_BYTES || fail_not_a_tuner(call, ERROR_INVALID, err));
    return kept ? size : 0;
}

static error_code code_of(long status) {
    if (status == 404) {
        return ERROR_NOT_FOUND;
    }
    return status == 408 || status == 429 || status >= 500 ? ERROR_UNAVAILABLE : ERROR_INVALID;
}

static bool fail_refused(const http_call *call, error *err) {
    long status = status_of(call);
    const char *elsewhere = NULL;
    curl_easy_getinfo(call->curl, CURLINFO_REDIRECT_URL, &elsewhere);
    if (elsewhere) {
        return error_set(err, ERROR_INVALID, "%s redirects to %s; give the server's own URL",
                         url_shown(call->remote->url).text, url_shown(elsewhere).text);
    }

    json_t *problem = json_loads(text_string(&call->reply), 0, NULL);
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    const char *field = json_string_value(json_object_get(problem, "field"));
    if (status == 401 && !call->remote->token) {
        detail = call->remote->is_cancelled ? "it needs a token; set TUNER_TOKEN"
                                            : "it needs a token; give --token-file FILE, or set TUNER_TOKEN";
    }

    if (detail) {
        error_set(err, code_of(status), "%s: %s", url_shown(call->remote->url).text, detail);
    } else {
        fail_not_a_tuner(call, code_of(status), err);
    }
    error_blame(err, field ? field : "");
    json_decref(problem);
    return false;
}

static bool fail_url(const char *url, error *err) {
    return error_set(err, ERROR_USAGE, "\"%s\" is not a server's URL, such as http://127.0.0.1:8080",
                     url_shown(url).text);
}

bool http_check_url(const char *url, error *err) {
    bool is_http = string_starts_with(url, "http://") || string_starts_with(url, "https://");
    return (is_http && !strpbrk(url, "?#")) || fail_url(url, err);
}

/* What is wrong at this end will not mend by waiting, so it is not ERROR_UNAVAILABLE. */
static bool fail_unanswered(const http_call *call, CURLcode code, const char *message, error *err) {
    const remote *remote = call->remote;
    const char *cause = message[0] ? message : curl_easy_strerror(code);
    switch (code) {
    case CURLE_URL_MALFORMAT:
        return fail_url(remote->url, err);
    case CURLE_SSL_CACERT_BADFILE:
        return error_set(err, ERROR_INVALID, "cannot read the certificates to trust: %s", cause);
    case CURLE_READ_ERROR:
    case CURLE_OUT_OF_MEMORY:
        return error_set(err, ERROR_SYSTEM, "cannot send to %s: %s", url_shown(remote->url).text, cause);
    default:
        return error_set(err, ERROR_UNAVAILABLE, "no answer from %s: %s", url_shown(remote->url).text, cause);
    }
}

#define SET(call, option, value) (curl_easy_setopt((call)->curl, option, value) == CURLE_OK)

/* The wheel's libcurl was built for one distribution, and others keep their authorities elsewhere. */
static const char *system_authorities(void) {
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    const char *chosen = getenv("SSL_CERT_FILE");
    if (chosen && chosen[0]) {
        return chosen;
    }
    for (size_t i = 0; i < COUNT_OF(bundles); i++) {
        if (access(bundles[i], R_OK) == 0) {
            return bundles[i];
        }
    }
    return NULL;
}

static bool set_options(http_call *call) {
    const remote *remote = call->remote;
    TRY(SET(call, CURLOPT_URL, call->url.data));
    TRY(SET(call, CURLOPT_USERAGENT, "tuner/" TUNER_VERSION));
    TRY(SET(call, CURLOPT_WRITEFUNCTION, receive) && SET(call, CURLOPT_WRITEDATA, call));
    TRY(SET(call, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S));
    TRY(SET(call, CURLOPT_TIMEOUT, remote->time_limit_s));
    TRY(SET(call, CURLOPT_NOSIGNAL, (long)(remote->is_cancelled != NULL))); /* The handlers are the application's. */
    TRY(SET(call, CURLOPT_LOW_SPEED_LIMIT, 1L));
    TRY(SET(call, CURLOPT_LOW_SPEED_TIME, remote->silence_s ? remote->silence_s : SILENCE_TIMEOUT_S));
    TRY(SET(call, CURLOPT_FORBID_REUSE, 1L)); /* On a reused connection, libcurl would repeat a request by itself. */

    /* The system's folder of authorities would otherwise be trusted beside the file. */
    TRY(!remote->ca_file || SET(call, CURLOPT_CAPATH, NULL));
    TRY(SET(call, CURLOPT_CAINFO, remote->ca_file ? remote->ca_file : system_authorities()));
    return !remote->token ||
           (SET(call, CURLOPT_HTTPAUTH, CURLAUTH_BEARER) && SET(call, CURLOPT_XOAUTH2_BEARER, remote->token));
}

/* `headers` must last until the request has been made. */
static bool set_body(const http_call *call, struct curl_slist **headers) {
    if (call->held.hex[0]) {
        char condition[64];
        snprintf(condition, sizeof condition, "If-None-Match: \"%s\"", call->held.hex);
        return (*headers = curl_slist_append(NULL, condition)) && SET(call, CURLOPT_HTTPHEADER, *headers);
    }
    if (!call->upload && !call->json.data) {
        return true;
    }
    *headers = curl_slist_append(NULL, call->upload ? "Content-Type: application/octet-stream"
                                                    : "Content-Type: application/json");
    TRY(*headers && SET(call, CURLOPT_HTTPHEADER, *headers));
    if (!call->upload) {
        return SET(call, CURLOPT_POSTFIELDS, call->json.data);
    }
    TRY(SET(call, CURLOPT_POST, 1L) && SET(call, CURLOPT_READDATA, call->upload));
    return SET(call, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)file_size(fileno(call->upload)));
}

static bool start_over(http_call *call, error *err) {
    text_truncate(&call->reply, 0);
    if (call->upload && fseek(call->upload, 0, SEEK_SET) != 0) {
        return error_set_errno(err, "cannot prepare the upload");
    }
    return !call->download || (fseek(call->download, 0, SEEK_SET) == 0 && ftruncate(fileno(call->download), 0) == 0) ||
           error_set_errno(err, "cannot write the export");
}

/* As curl_easy_perform, which would notice a cancellation only once a second. */
static CURLcode perform_until_cancelled(CURL *curl, const atomic_bool *is_cancelled) {
    CURLM *transfers = curl_multi_init();
    int running = transfers && curl_multi_add_handle(transfers, curl) == CURLM_OK;
    while (running && !*is_cancelled && curl_multi_perform(transfers, &running) == CURLM_OK && running) {
        curl_multi_poll(transfers, NULL, 0, CANCELLATION_POLL_MS, NULL);
    }

    const CURLMsg *ending = curl_multi_info_read(transfers, &(int){0});
    CURLcode code = ending ? ending->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(transfers, curl);
    curl_multi_cleanup(transfers);
    return code;
}

static bool try_once(http_call *call, CURLcode *code, error *err) {
    char message[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(call->curl, CURLOPT_ERRORBUFFER, message);
    const atomic_bool *is_cancelled = call->remote->is_cancelled;
    *code = is_cancelled ? perform_until_cancelled(call->curl, is_cancelled) : curl_easy_perform(call->curl);
    curl_easy_setopt(call->curl, CURLOPT_ERRORBUFFER, NULL);

    if (status_of(call) > 200 && !(status_of(call) == 304 && call->held.hex[0])) {
        return fail_refused(call, err);
    }
    if (call->write_error.code != ERROR_NONE) {
        *err = call->write_error;
        return false;
    }
    return *code == CURLE_OK || fail_unanswered(call, *code, message, err);
}

/* The server was not reached, or said that it would not act now. */
static bool was_turned_away(const http_call *call, CURLcode code) {
    long status = status_of(call);
    long sent_bytes = 0;
    curl_easy_getinfo(call->curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
    return status == 408 || status == 429 || status == 503 || code == CURLE_COULDNT_CONNECT ||
           code == CURLE_SSL_CONNECT_ERROR || (code == CURLE_OPERATION_TIMEDOUT && sent_bytes == 0);
}

/* The request went out, and the reply was lost here or at a proxy. */
static bool was_cut_off(const http_call *call, CURLcode code) {
    long status = status_of(call);
    return status == 502 || status == 504 ||
           (status <= 200 && (code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING ||
                              code == CURLE_PARTIAL_FILE));
}

static bool try_with_retries(http_call *call, error *err) {
    backoff backoff = {.rng = {(uint64_t)timestamp_now() ^ ((uint64_t)getpid() << 32)}};
    for (;;) {
        CURLcode code = CURLE_OK;
        TRY(start_over(call, err));
        if (try_once(call, &code, err)) {
            return true;
        }
        if (call->must_not_repeat && was_cut_off(call, code)) {
            return error_set(err, err->code, "%s; `tuner history` shows whether the change was made", err->message);
        }
        TRY(!call->remote->never_retries && (was_turned_away(call, code) || was_cut_off(call, code)));

        curl_off_t retry_after_s = 0;
        double pause_s = 0;
        curl_easy_getinfo(call->curl, CURLINFO_RETRY_AFTER, &retry_after_s);
        if (!backoff_next(&backoff, (double)retry_after_s, &pause_s)) {
            return retry_after_s > 0 && error_set(err, err->code, "%s; it asks to be tried again in %ld s",
                                                  err->message, (long)retry_after_s);
        }
        TRY(usleep((useconds_t)(1e6 * pause_s)) == 0); /* Ctrl-C ends the waiting. */
    }
}

bool http_call_perform(http_call *call, error *err) {
    TRY(http_check_url(call->remote->url, err));
    if (!call->curl || call->url.failed || call->json.failed) {
        return error_out_of_memory(err);
    }

    struct curl_slist *headers = NULL;
    bool ok = start_over(call, err); /* It also flushes the upload, whose size is needed. */
    if (ok && !(set_options(call) && set_body(call, &headers))) {
        ok = error_set(err, ERROR_SYSTEM, "libcurl refuses the request's options");
    }
    ok = ok && try_with_retries(call, err);
    curl_slist_free_all(headers);
    return ok;
}
