#include "tuner/nightly/delivery/fetch.h"

#include <unistd.h>

#include "base/chars.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/matches.h"

static bool is_first_of_its_name(const device_list *devices, size_t index) {
    bool first = true;
    for (size_t i = 0; i < index; i++) {
        first &= !string_equal(devices->cards[i].gpu.name, devices->cards[index].gpu.name);
    }
    return first;
}

static bool save_snapshot(const remote *server, const char *state, const char *gpu_name, error *err) {
    FILE *content = file_open_temporary(err);
    TRY(content);

    state_path path = state_snapshot(state, gpu_name);
    export_request request = {.format = "jsonl", .gpus = &gpu_name, .gpu_count = 1, .trials = true};
    bool ok = client_export(server, &request, content, err) && file_replace_with(path.text, content, err);
    fclose(content);

    bool model_is_new = !ok && err->code == ERROR_NOT_FOUND;
    if (model_is_new) {
        unlink(path.text);
    }
    return ok || model_is_new;
}

static bool fetch_once(const remote *server, const device_list *devices, const char *state, miss_list *misses,
                       error *err) {
    TRY(client_check_upload(server, err));
    for (size_t i = 0; i < devices->count; i++) {
        if (is_first_of_its_name(devices, i)) {
            TRY(save_snapshot(server, state, devices->cards[i].gpu.name, err));
            TRY(client_misses(server, devices->cards[i].gpu.name, misses, err));
        }
    }
    return true;
}

bool fetch_from_server(const remote *server, const device_list *devices, const char *state, double until_s,
                       miss_list *misses, error *err) {
    while (!fetch_once(server, devices, state, misses, err)) {
        miss_list_free(misses);
        TRY(err->code == ERROR_UNAVAILABLE && clock_now_s() + 1 < until_s);
        sleep(1);
    }
    return true;
}

/* A file of the outbox may have been delivered since it was listed. */
static bool import_if_there(store *store, const char *path, error *err) {
    FILE *in = fopen(path, "re");
    if (!in) {
        return true;
    }
    import_summary ignored = {0};
    bool ok = import_read(store, in, path, &ignored, err);
    fclose(in);
    return ok;
}

/* The server's results come first, so that its pins are in force when the rest challenges them. */
bool fetch_fill_replica(const replica *replica, const device_list *devices, error *err) {
    store *store = store_open(replica->database.text, STORE_WRITE, err);
    bool ok = store != NULL;
    for (size_t i = 0; ok && i < devices->count; i++) {
        ok = !is_first_of_its_name(devices, i) ||
             import_if_there(store, state_snapshot(replica->state, devices->cards[i].gpu.name).text, err);
    }

    glob_t waiting = {0};
    ok = ok && folder_match(state_outbox(replica->state).text, "*.jsonl", &waiting, err);
    for (size_t i = 0; ok && i < waiting.gl_pathc; i++) {
        error left_to_the_uploader;
        import_if_there(store, waiting.gl_pathv[i], &left_to_the_uploader);
    }
    globfree(&waiting);
    store_close(store);
    return ok;
}
