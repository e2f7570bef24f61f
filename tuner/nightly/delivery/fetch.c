#include "tuner/nightly/delivery/fetch.h"

#include <unistd.h>

#include "base/chars.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/matches.h"
#include "tuner/nightly/delivery/uploader.h"
#include "tuner/nightly/state.h"

static bool is_first_of_its_name(const device_list *devices, size_t index) {
    bool first = true;
    for (size_t i = 0; i < index; i++) {
        first &= !string_equal(devices->cards[i].gpu.name, devices->cards[index].gpu.name);
    }
    return first;
}

static bool import_whole(store *replica, FILE *in, const char *name, error *err) {
    import_summary ignored = {0};
    return (fseek(in, 0, SEEK_SET) == 0 || error_set_errno(err, "cannot read %s", name)) &&
           import_read(replica, in, name, &ignored, err);
}

static bool import_if_there(store *replica, const char *path, error *err) {
    FILE *in = fopen(path, "re");
    if (!in) {
        return true;
    }
    bool ok = import_whole(replica, in, path, err);
    fclose(in);
    return ok;
}

/* The replica gets this very download: another task may already have saved an older one over it. */
static bool fetch_model(const remote *server, const char *state, store *replica, const char *gpu_name, error *err) {
    FILE *content = file_open_temporary(err);
    TRY(content);

    state_path path = state_snapshot(state, gpu_name);
    export_request request = {.format = "jsonl", .gpus = &gpu_name, .gpu_count = 1, .trials = true};
    bool downloaded = client_export(server, &request, content, err);
    bool ok =
        downloaded && file_replace_with(path.text, content, err) && import_whole(replica, content, path.text, err);
    fclose(content);

    bool model_is_new = !downloaded && err->code == ERROR_NOT_FOUND;
    if (model_is_new) {
        unlink(path.text);
    }
    return ok || model_is_new;
}

/*
 * The outbox is delivered before the download. Otherwise another task could deliver one of its files just after it, and
 * those results would be found in neither place.
 */
static bool fetch_once(const remote *server, const device_list *devices, const char *state, store *replica,
                       miss_list *misses, error *err) {
    TRY(client_check_upload(server, err));
    outbox_deliver(server, state); /* What fails is left to the uploader. */

    for (size_t i = 0; i < devices->count; i++) {
        if (is_first_of_its_name(devices, i)) {
            TRY(fetch_model(server, state, replica, devices->cards[i].gpu.name, err));
            TRY(client_misses(server, devices->cards[i].gpu.name, misses, err));
        }
    }
    return true;
}

bool fetch_from_server(const remote *server, const device_list *devices, const char *state, store *replica,
                       double until_s, miss_list *misses, error *err) {
    while (!fetch_once(server, devices, state, replica, misses, err)) {
        miss_list_free(misses);
        TRY(err->code == ERROR_UNAVAILABLE && clock_now_s() + 1 < until_s);
        sleep(1);
    }
    return true;
}

bool fetch_from_last_answer(const device_list *devices, const char *state, store *replica, error *err) {
    for (size_t i = 0; i < devices->count; i++) {
        TRY(!is_first_of_its_name(devices, i) ||
            import_if_there(replica, state_snapshot(state, devices->cards[i].gpu.name).text, err));
    }
    return true;
}

bool fetch_from_outbox(const char *state, store *replica, error *err) {
    glob_t waiting;
    bool ok = folder_match(state_outbox(state).text, "*.jsonl", &waiting, err);
    for (size_t i = 0; ok && i < waiting.gl_pathc; i++) {
        error left_to_the_uploader;
        import_if_there(replica, waiting.gl_pathv[i], &left_to_the_uploader);
    }
    globfree(&waiting);
    return ok;
}
