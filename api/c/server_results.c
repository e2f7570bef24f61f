#include "api/c/server_results.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/c/background.h"
#include "base/files.h"
#include "base/quantity.h"
#include "base/rng.h"
#include "db/store/timestamp.h"

static const double default_timeout_s = 2;
static const double default_refresh_s = 600;
static const double longest_retry_s = 60;

struct server_results {
    server_address address;
    double timeout_s;
    double refresh_s;
    text copy_path; /* Empty where there is no folder for it. */
    background *background;

    /* background_lock guards these. */
    digest content; /* Of the newest export. */
    export_file *untaken;
    error latest_failure; /* ERROR_NONE after a success. */
};

static void publish(server_results *results, export_file *file, const digest *content) {
    background_lock();
    export_file *superseded = results->untaken;
    results->untaken = file;
    results->content = *content;
    background_unlock();
    export_file_close(superseded);
}

static void set_failure(server_results *results, const error *failure) {
    background_lock();
    results->latest_failure = *failure;
    background_unlock();
}

/* All of it is imported here, so that no call pays for that, and nothing but a sound export replaces the copy. */
static bool adopt(server_results *results, FILE *download, const digest *content, error *err) {
    rewind(download);
    background_defer_forks();
    export_file *file = export_file_open(download, url_shown(results->address.url).text, err);
    bool ok = file && export_file_load(file, NULL, NULL, err);
    if (ok) {
        publish(results, file, content);
    } else {
        export_file_close(file);
    }
    background_allow_forks();

    if (ok && results->copy_path.length > 0) {
        file_replace_with(results->copy_path.data, download, &(error){0});
    }
    return ok;
}

static bool fetch(server_results *results, FILE *download, const atomic_bool *is_cancelled, error *err) {
    background_lock();
    digest held = results->content;
    background_unlock();

    TRY(server_fetch_winners(&results->address, &held, download, is_cancelled, err));
    if (held.hex[0] && file_size(fileno(download)) == 0) {
        return true;
    }

    digest content;
    rewind(download);
    TRY(digest_of_stream(download, &content) || error_set_errno(err, "cannot keep the export"));
    return digest_equal(&content, &held) || adopt(results, download, &content, err);
}

/* Processes that start together spread out. The download is in memory, since a container may have no disk to write. */
static double refresh(void *context, const atomic_bool *is_cancelled) {
    server_results *results = context;
    error failure = {0};
    int descriptor = memfd_create("tuner export", MFD_CLOEXEC);
    FILE *download = descriptor >= 0 ? fdopen(descriptor, "w+") : NULL;
    bool ok = download ? fetch(results, download, is_cancelled, &failure)
                       : error_set_errno(&failure, "cannot keep the export");
    set_failure(results, ok ? &(error){0} : &failure);
    if (download) {
        fclose(download);
    } else if (descriptor >= 0) {
        close(descriptor);
    }

    double pause_s = ok || results->refresh_s < longest_retry_s ? results->refresh_s : longest_retry_s;
    return pause_s * (1 - rng_uniform(&(rng){(uint64_t)timestamp_now()}) / 4);
}

static void release(void *context) {
    server_results *results = context;
    export_file_close(results->untaken);
    text_free(&results->copy_path);
    free(results);
}

static const background_task refreshing = {.run = refresh, .free = release};

static bool read_duration(const char *variable, double *result_s, error *err) {
    const char *typed = getenv(variable);
    return !typed || !typed[0] || duration_parse(typed, result_s) ||
           error_set(err, ERROR_INVALID, "%s takes a time such as 500ms, 30s or 1h, not \"%s\"", variable, typed);
}

/* The folder is private, since the server may show its winners only to those with the token. */
static void place_copy(server_results *results) {
    error ignored;
    text folder = {0};
    if (folder_for_cache(&folder, &ignored) && folder_create(folder.data, &ignored)) {
        text_append(&folder, "/servers");
        mkdir(text_string(&folder), 0700);

        char *absolute = realpath(text_string(&folder), NULL);
        shown_url url = url_shown(results->address.url);
        if (absolute) {
            text_printf(&results->copy_path, "%s/%s.jsonl", absolute, digest_of(url.text, strlen(url.text)).hex);
        }
        free(absolute);
    }
    text_free(&folder);
}

/* A damaged copy is as good as none. */
static bool read_copy(server_results *results) {
    FILE *in = fopen(text_string(&results->copy_path), "rbe");
    TRY(in);
    digest content;
    bool is_read = digest_of_stream(in, &content) && fseek(in, 0, SEEK_SET) == 0;
    export_file *file = is_read ? export_file_open(in, results->copy_path.data, &(error){0}) : NULL;
    fclose(in);
    if (file) {
        publish(results, file, &content);
    }
    return file != NULL;
}

server_results *server_results_open(const server_address *address, error *err) {
    server_results *results = malloc(sizeof *results);
    TRY_OR(results || error_out_of_memory(err), return NULL);
    *results = (server_results){.address = *address, .timeout_s = default_timeout_s, .refresh_s = default_refresh_s};
    if (!read_duration("TUNER_TIMEOUT", &results->timeout_s, err) ||
        !read_duration("TUNER_REFRESH", &results->refresh_s, err) ||
        !(results->background = background_create(&refreshing, results, err))) {
        release(results);
        return NULL;
    }

    place_copy(results);
    bool has_copy = read_copy(results);
    server_results_ask(results);
    if (has_copy || server_results_check(results, err) || err->code == ERROR_UNAVAILABLE) {
        return results;
    }
    server_results_close(results);
    return NULL;
}

void server_results_close(server_results *results) {
    if (results) {
        background_close(results->background);
    }
}

/* The request goes on after the time-out, and its own outcome then replaces this one. */
void server_results_ask(server_results *results) {
    error late;
    error_set(&late, ERROR_UNAVAILABLE, "no answer from %s within %g s (TUNER_TIMEOUT)",
              url_shown(results->address.url).text, results->timeout_s);
    set_failure(results, &late);
    background_run(results->background, results->timeout_s);
}

bool server_results_check(const server_results *results, error *err) {
    background_lock();
    *err = results->latest_failure;
    background_unlock();
    return err->code == ERROR_NONE;
}

export_file *server_results_take(server_results *results) {
    background_resume(results->background);
    background_lock();
    export_file *taken = results->untaken;
    results->untaken = NULL;
    background_unlock();
    return taken;
}
