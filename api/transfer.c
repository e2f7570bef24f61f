#include "api/transfer.h"

#include <string.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "base/version.h"

enum {
    CONNECT_TIMEOUT_S = 10,
    SILENCE_TIMEOUT_S = 300, /* A large upload is answered only once it is stored. */
    MAX_REPLY_BYTES = 1 << 20,
};

transfer transfer_begin(const remote *remote, const char *path) {
    transfer result = {.remote = remote, .curl = curl_easy_init()};
    size_t length = strlen(remote->url);
    while (length > 0 && remote->url[length - 1] == '/') {
        length--;
    }
    text_printf(&result.url, "%.*s%s", (int)length, remote->url, path);
    return result;
}

bool transfer_end(transfer *transfer, bool ok) {
    curl_easy_cleanup(transfer->curl);
    text_free(&transfer->url);
    text_free(&transfer->reply);
    return ok;
}

void transfer_add_escaped(transfer *transfer, const char *string) {
    char *escaped = transfer->curl ? curl_easy_escape(transfer->curl, string, 0) : NULL;
    text_append(&transfer->url, escaped ? escaped : "");
    transfer->url.failed |= !escaped;
    curl_free(escaped);
}

void transfer_add_parameter(transfer *transfer, const char *name, const char *value) {
    if (value) {
        text_printf(&transfer->url, "%c%s=", strchr(text_string(&transfer->url), '?') ? '&' : '?', name);
        transfer_add_escaped(transfer, value);
    }
}

static long status_of(const transfer *transfer) {
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool fail_foreign(const transfer *transfer, error_code code, error *err) {
    return error_set(err, code, "%s answered with status %ld; is it a tuner server?", transfer->remote->url,
                     status_of(transfer));
}

static size_t receive(char *bytes, size_t one, size_t size, void *context) {
    transfer *transfer = context;
    error *err = &transfer->reception;
    if (transfer->out && status_of(transfer) == 200) {
        bool written =
            fwrite(bytes, one, size, transfer->out) == size || error_set_errno(err, "cannot write the export");
        return written ? size : 0;
    }

    text_append_bytes(&transfer->reply, bytes, size);
    bool kept = text_check(&transfer->reply, err) &&
                (transfer->reply.length <= MAX_REPLY_BYTES || fail_foreign(transfer, ERROR_INVALID, err));
    return kept ? size : 0;
}

static error_code code_of(long status) {
    if (status == 404) {
        return ERROR_NOT_FOUND;
    }
    return status == 408 || status == 429 || status >= 500 ? ERROR_UNAVAILABLE : ERROR_INVALID;
}

static bool fail_refused(const transfer *transfer, error *err) {
    long status = status_of(transfer);
    const char *elsewhere = NULL;
    curl_easy_getinfo(transfer->curl, CURLINFO_REDIRECT_URL, &elsewhere);
    if (elsewhere) {
        return error_set(err, ERROR_INVALID, "%s redirects to %s; give the server's own URL", transfer->remote->url,
                         elsewhere);
    }

    json_t *problem = json_loads(text_string(&transfer->reply), 0, NULL);
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    const char *field = json_string_value(json_object_get(problem, "field"));
    if (status == 401 && !transfer->remote->token) {
        detail = "it needs a token; give --token-file FILE, or set TUNER_TOKEN";
    }

    if (detail) {
        error_set(err, code_of(status), "%s: %s", transfer->remote->url, detail);
    } else {
        fail_foreign(transfer, code_of(status), err);
    }
    error_blame(err, field ? field : "");
    json_decref(problem);
    return false;
}

static bool fail_url(const remote *remote, error *err) {
    return error_set(err, ERROR_USAGE, "\"%s\" is not a server's URL, such as http://127.0.0.1:8080", remote->url);
}

/* What is wrong at this end will not mend by waiting, so it is not ERROR_UNAVAILABLE. */
static bool fail_unanswered(const transfer *transfer, CURLcode code, const char *message, error *err) {
    const remote *remote = transfer->remote;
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

#define SET(transfer, option, value) (curl_easy_setopt((transfer)->curl, option, value) == CURLE_OK)

/* The system's folder of authorities would otherwise be trusted beside the file. */
static bool set_credentials(const transfer *transfer) {
    const remote *remote = transfer->remote;
    return (!remote->ca_file ||
            (SET(transfer, CURLOPT_CAINFO, remote->ca_file) && SET(transfer, CURLOPT_CAPATH, NULL))) &&
           (!remote->token ||
            (SET(transfer, CURLOPT_HTTPAUTH, CURLAUTH_BEARER) && SET(transfer, CURLOPT_XOAUTH2_BEARER, remote->token)));
}

static bool set_options(transfer *transfer, error *err) {
    long silence_s = transfer->remote->silence_s ? transfer->remote->silence_s : SILENCE_TIMEOUT_S;
    bool ok =
        SET(transfer, CURLOPT_URL, transfer->url.data) && SET(transfer, CURLOPT_USERAGENT, "tuner/" TUNER_VERSION) &&
        SET(transfer, CURLOPT_WRITEFUNCTION, receive) && SET(transfer, CURLOPT_WRITEDATA, transfer) &&
        SET(transfer, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S) && SET(transfer, CURLOPT_LOW_SPEED_LIMIT, 1L) &&
        SET(transfer, CURLOPT_LOW_SPEED_TIME, silence_s) && set_credentials(transfer);
    return ok || error_set(err, ERROR_SYSTEM, "libcurl refuses the request's options");
}

/* `headers` must last until the request has been made. */
static bool set_upload(const transfer *transfer, struct curl_slist **headers, error *err) {
    struct stat status;
    if (fseek(transfer->upload, 0, SEEK_SET) != 0 || fstat(fileno(transfer->upload), &status) != 0) {
        return error_set_errno(err, "cannot prepare the upload");
    }
    *headers = curl_slist_append(NULL, "Content-Type: application/octet-stream");
    return (*headers && SET(transfer, CURLOPT_HTTPHEADER, *headers) && SET(transfer, CURLOPT_POST, 1L) &&
            SET(transfer, CURLOPT_READDATA, transfer->upload) &&
            SET(transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)status.st_size)) ||
           error_out_of_memory(err);
}

static bool exchange(transfer *transfer, error *err) {
    char message[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(transfer->curl, CURLOPT_ERRORBUFFER, message);
    CURLcode code = curl_easy_perform(transfer->curl);
    curl_easy_setopt(transfer->curl, CURLOPT_ERRORBUFFER, NULL);

    if (status_of(transfer) > 200) {
        return fail_refused(transfer, err);
    }
    if (transfer->reception.code != ERROR_NONE) {
        *err = transfer->reception;
        return false;
    }
    return code == CURLE_OK || fail_unanswered(transfer, code, message, err);
}

bool transfer_perform(transfer *transfer, error *err) {
    const char *url = transfer->remote->url;
    if ((!string_starts_with(url, "http://") && !string_starts_with(url, "https://")) || strpbrk(url, "?#")) {
        return fail_url(transfer->remote, err);
    }
    if (!transfer->curl || transfer->url.failed) {
        return error_out_of_memory(err);
    }

    struct curl_slist *headers = NULL;
    bool ok = set_options(transfer, err) && (!transfer->upload || set_upload(transfer, &headers, err)) &&
              exchange(transfer, err);
    curl_slist_free_all(headers);
    return ok;
}
