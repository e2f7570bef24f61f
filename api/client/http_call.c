#include "api/client/http_call.h"

#include <string.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "base/version.h"

enum {
    CONNECT_TIMEOUT_S = 10,
    SILENCE_TIMEOUT_S = 300, /* A large upload is answered only once it is stored. */
    MAX_REPLY_BYTES = 1 << 20,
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
    return error_set(err, code, "%s answered with status %ld; is it a tuner server?", call->remote->url,
                     status_of(call));
}

static size_t receive(char *bytes, size_t one, size_t size, void *context) {
    http_call *call = context;
    error *err = &call->write_error;
    if (call->out && status_of(call) == 200) {
        bool written = fwrite(bytes, one, size, call->out) == size || error_set_errno(err, "cannot write the export");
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
        return error_set(err, ERROR_INVALID, "%s redirects to %s; give the server's own URL", call->remote->url,
                         elsewhere);
    }

    json_t *problem = json_loads(text_string(&call->reply), 0, NULL);
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    const char *field = json_string_value(json_object_get(problem, "field"));
    if (status == 401 && !call->remote->token) {
        detail = "it needs a token; give --token-file FILE, or set TUNER_TOKEN";
    }

    if (detail) {
        error_set(err, code_of(status), "%s: %s", call->remote->url, detail);
    } else {
        fail_not_a_tuner(call, code_of(status), err);
    }
    error_blame(err, field ? field : "");
    json_decref(problem);
    return false;
}

static bool fail_url(const remote *remote, error *err) {
    return error_set(err, ERROR_USAGE, "\"%s\" is not a server's URL, such as http://127.0.0.1:8080", remote->url);
}

/* What is wrong at this end will not mend by waiting, so it is not ERROR_UNAVAILABLE. */
static bool fail_unanswered(const http_call *call, CURLcode code, const char *message, error *err) {
    const remote *remote = call->remote;
    const char *cause = message[0] ? message : curl_easy_strerror(code);
    switch (code) {
    case CURLE_URL_MALFORMAT:
        return fail_url(remote, err);
    case CURLE_SSL_CACERT_BADFILE:
        return error_set(err, ERROR_INVALID, "cannot read the certificates to trust: %s", cause);
    case CURLE_READ_ERROR:
    case CURLE_OUT_OF_MEMORY:
        return error_set(err, ERROR_SYSTEM, "cannot send to %s: %s", remote->url, cause);
    default:
        return error_set(err, ERROR_UNAVAILABLE, "no answer from %s: %s", remote->url, cause);
    }
}

#define SET(call, option, value) (curl_easy_setopt((call)->curl, option, value) == CURLE_OK)

/* The system's folder of authorities would otherwise be trusted beside the file. */
static bool set_credentials(const http_call *call) {
    const remote *remote = call->remote;
    return (!remote->ca_file || (SET(call, CURLOPT_CAINFO, remote->ca_file) && SET(call, CURLOPT_CAPATH, NULL))) &&
           (!remote->token ||
            (SET(call, CURLOPT_HTTPAUTH, CURLAUTH_BEARER) && SET(call, CURLOPT_XOAUTH2_BEARER, remote->token)));
}

static bool set_options(http_call *call, error *err) {
    long silence_s = call->remote->silence_s ? call->remote->silence_s : SILENCE_TIMEOUT_S;
    bool ok = SET(call, CURLOPT_URL, call->url.data) && SET(call, CURLOPT_USERAGENT, "tuner/" TUNER_VERSION) &&
              SET(call, CURLOPT_WRITEFUNCTION, receive) && SET(call, CURLOPT_WRITEDATA, call) &&
              SET(call, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S) && SET(call, CURLOPT_LOW_SPEED_LIMIT, 1L) &&
              SET(call, CURLOPT_LOW_SPEED_TIME, silence_s) && set_credentials(call);
    return ok || error_set(err, ERROR_SYSTEM, "libcurl refuses the request's options");
}

/* `headers` must last until the request has been made. */
static bool set_upload(const http_call *call, struct curl_slist **headers, error *err) {
    struct stat status;
    if (fseek(call->upload, 0, SEEK_SET) != 0 || fstat(fileno(call->upload), &status) != 0) {
        return error_set_errno(err, "cannot prepare the upload");
    }
    *headers = curl_slist_append(NULL, "Content-Type: application/octet-stream");
    return (*headers && SET(call, CURLOPT_HTTPHEADER, *headers) && SET(call, CURLOPT_POST, 1L) &&
            SET(call, CURLOPT_READDATA, call->upload) &&
            SET(call, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)status.st_size)) ||
           error_out_of_memory(err);
}

static bool exchange(http_call *call, error *err) {
    char message[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(call->curl, CURLOPT_ERRORBUFFER, message);
    CURLcode code = curl_easy_perform(call->curl);
    curl_easy_setopt(call->curl, CURLOPT_ERRORBUFFER, NULL);

    if (status_of(call) > 200) {
        return fail_refused(call, err);
    }
    if (call->write_error.code != ERROR_NONE) {
        *err = call->write_error;
        return false;
    }
    return code == CURLE_OK || fail_unanswered(call, code, message, err);
}

bool http_call_perform(http_call *call, error *err) {
    const char *url = call->remote->url;
    if ((!string_starts_with(url, "http://") && !string_starts_with(url, "https://")) || strpbrk(url, "?#")) {
        return fail_url(call->remote, err);
    }
    if (!call->curl || call->url.failed) {
        return error_out_of_memory(err);
    }

    struct curl_slist *headers = NULL;
    bool ok = set_options(call, err) && (!call->upload || set_upload(call, &headers, err)) && exchange(call, err);
    curl_slist_free_all(headers);
    return ok;
}
