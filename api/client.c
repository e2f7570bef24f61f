#include "api/client.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "base/files.h"
#include "base/version.h"
#include "db/store/timestamp.h"

enum {
    CONNECT_TIMEOUT_S = 10,
    SILENCE_TIMEOUT_S = 300, /* A large upload is answered only once it is stored. */
    MAX_REPLY_BYTES = 1 << 20,
};

typedef struct {
    const remote *remote;
    CURL *curl;
    text url;
    FILE *upload; /* Makes it a POST. */
    FILE *out;    /* Takes a successful reply, if set. */
    text reply;   /* Takes any other. */
} transfer;

static transfer transfer_begin(const remote *remote, const char *path) {
    transfer result = {.remote = remote, .curl = curl_easy_init()};
    size_t length = strlen(remote->url);
    while (length > 0 && remote->url[length - 1] == '/') {
        length--;
    }
    text_printf(&result.url, "%.*s%s", (int)length, remote->url, path);
    return result;
}

static bool transfer_end(transfer *transfer, bool ok) {
    curl_easy_cleanup(transfer->curl);
    text_free(&transfer->url);
    text_free(&transfer->reply);
    return ok;
}

static void add_escaped(transfer *transfer, const char *string) {
    char *escaped = transfer->curl ? curl_easy_escape(transfer->curl, string, 0) : NULL;
    text_append(&transfer->url, escaped ? escaped : "");
    transfer->url.failed |= !escaped;
    curl_free(escaped);
}

static void add_parameter(transfer *transfer, const char *name, const char *value) {
    if (value) {
        text_printf(&transfer->url, "%c%s=", strchr(text_string(&transfer->url), '?') ? '&' : '?', name);
        add_escaped(transfer, value);
    }
}

static long status_of(const transfer *transfer) {
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t receive(char *bytes, size_t one, size_t size, void *context) {
    transfer *transfer = context;
    if (transfer->out && status_of(transfer) == 200) {
        return fwrite(bytes, one, size, transfer->out);
    }
    text_append_bytes(&transfer->reply, bytes, size);
    return transfer->reply.length <= MAX_REPLY_BYTES ? size : 0;
}

static error_code code_of(long status) {
    if (status == 404) {
        return ERROR_NOT_FOUND;
    }
    return status == 429 || status >= 500 ? ERROR_UNAVAILABLE : ERROR_INVALID;
}

static bool fail_refused(const transfer *transfer, error *err) {
    long status = status_of(transfer);
    json_t *problem = json_loads(text_string(&transfer->reply), 0, NULL);
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    const char *field = json_string_value(json_object_get(problem, "field"));
    if (status == 401 && !transfer->remote->token) {
        detail = "it needs a token; give --token-file FILE, or set TUNER_TOKEN";
    }

    if (detail) {
        error_set(err, code_of(status), "%s: %s", transfer->remote->url, detail);
    } else {
        error_set(err, code_of(status), "%s answered with status %ld; is it a tuner server?", transfer->remote->url,
                  status);
    }
    error_blame(err, field ? field : "");
    json_decref(problem);
    return false;
}

static void set_options(transfer *transfer, const struct curl_slist *headers, char *message) {
    CURL *curl = transfer->curl;
    curl_easy_setopt(curl, CURLOPT_URL, transfer->url.data);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tuner/" TUNER_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, message);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                     transfer->remote->silence_s ? transfer->remote->silence_s : (long)SILENCE_TIMEOUT_S);
    if (transfer->remote->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, transfer->remote->ca_file);
    }
    if (transfer->remote->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, transfer->remote->token);
    }

    struct stat status = {0};
    if (transfer->upload) {
        rewind(transfer->upload);
        fstat(fileno(transfer->upload), &status);
        curl_easy_setopt(curl, CURLOPT_POST, 1L);
        curl_easy_setopt(curl, CURLOPT_READDATA, transfer->upload);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)status.st_size);
    }
}

static bool perform(transfer *transfer, error *err) {
    const char *url = transfer->remote->url;
    if (!string_starts_with(url, "http://") && !string_starts_with(url, "https://")) {
        return error_set(err, ERROR_USAGE, "\"%s\" is not a server's URL, such as http://127.0.0.1:8080", url);
    }
    if (!transfer->curl || transfer->url.failed) {
        return error_out_of_memory(err);
    }

    char message[CURL_ERROR_SIZE] = "";
    struct curl_slist *headers =
        transfer->upload ? curl_slist_append(NULL, "Content-Type: application/octet-stream") : NULL;
    set_options(transfer, headers, message);
    CURLcode code = curl_easy_perform(transfer->curl);
    curl_easy_setopt(transfer->curl, CURLOPT_ERRORBUFFER, NULL);
    curl_slist_free_all(headers);

    if (status_of(transfer) >= 300) {
        return fail_refused(transfer, err);
    }
    if (code != CURLE_OK) {
        return error_set(err, ERROR_UNAVAILABLE, "no answer from %s: %s", url,
                         message[0] ? message : curl_easy_strerror(code));
    }
    return text_check(&transfer->reply, err);
}

/* The reply as an object that has the member `proof`. */
static json_t *parse_reply(const transfer *transfer, const char *proof, error *err) {
    json_t *reply = json_loads(text_string(&transfer->reply), 0, NULL);
    if (json_object_get(reply, proof)) {
        return reply;
    }
    json_decref(reply);
    error_set(err, ERROR_INVALID, "%s did not answer as a tuner server does", transfer->remote->url);
    return NULL;
}

static void add_number(transfer *transfer, const char *name, int number) {
    char digits[16];
    snprintf(digits, sizeof digits, "%d", number);
    add_parameter(transfer, name, number ? digits : NULL);
}

bool client_best(const remote *remote, const char *family_name, const query *query, const char *shape,
                 text *answer_json, error *err) {
    transfer transfer = transfer_begin(remote, "/v1/best/");
    add_escaped(&transfer, family_name);
    add_parameter(&transfer, "shape", shape);
    add_parameter(&transfer, "gpu", query->gpu.name);
    add_number(&transfer, "cc", query->gpu.compute_capability);
    add_number(&transfer, "sm_count", query->gpu.sm_count);
    add_number(&transfer, "shared_memory_limit", query->gpu.shared_memory_limit);
    add_parameter(&transfer, "l2", l2_state_names[query->l2]);

    json_t *reply = perform(&transfer, err) ? parse_reply(&transfer, "config", err) : NULL;
    if (reply) {
        text_append(answer_json, text_string(&transfer.reply));
    }
    json_decref(reply);
    return transfer_end(&transfer, reply && text_check(answer_json, err));
}

bool client_export(const remote *remote, const export_request *request, FILE *out, error *err) {
    transfer transfer = transfer_begin(remote, "/v1/export");
    transfer.out = out;
    add_parameter(&transfer, "format", request->format);
    add_parameter(&transfer, "l2", l2_state_names[request->l2]);
    add_parameter(&transfer, "trials", request->trials ? "true" : NULL);
    add_parameter(&transfer, "since", request->since ? timestamp_format(request->since).text : NULL);
    for (size_t i = 0; i < request->family_count; i++) {
        add_parameter(&transfer, "family", request->families[i]);
    }
    for (size_t i = 0; i < request->gpu_count; i++) {
        add_parameter(&transfer, "gpu", request->gpus[i]);
    }
    bool ok = perform(&transfer, err) && (fflush(out) == 0 || error_set_errno(err, "cannot write the export"));
    return transfer_end(&transfer, ok);
}

json_t *client_misses(const remote *remote, error *err) {
    transfer transfer = transfer_begin(remote, "/v1/misses?limit=1000");
    json_t *reply = perform(&transfer, err) ? parse_reply(&transfer, "misses", err) : NULL;
    json_t *misses = json_incref(json_object_get(reply, "misses"));
    json_decref(reply);
    transfer_end(&transfer, true);
    return misses;
}

bool client_upload(const remote *remote, FILE *in, import_summary *summary, error *err) {
    transfer transfer = transfer_begin(remote, "/v1/results");
    transfer.upload = in;
    json_t *reply = perform(&transfer, err) ? parse_reply(&transfer, "winners_adopted", err) : NULL;
    import_summary_add(summary, reply);
    json_decref(reply);
    return transfer_end(&transfer, reply != NULL);
}

bool client_check_upload(const remote *remote, error *err) {
    FILE *file = file_open_temporary(err);
    if (!file) {
        return false;
    }
    import_summary ignored = {0};
    fprintf(file, "{\"type\":\"tuner\",\"format\":%d}\n{\"type\":\"end\",\"records\":0}\n", LINES_FORMAT);
    bool ok = client_upload(remote, file, &ignored, err);
    fclose(file);
    return ok;
}

bool client_push(const remote *remote, const export_request *request, store *store, import_summary *summary,
                 error *err) {
    FILE *file = file_open_temporary(err);
    if (!file) {
        return false;
    }
    bool ok = export_write(store, request, file, err) && client_upload(remote, file, summary, err);
    fclose(file);
    return ok;
}
