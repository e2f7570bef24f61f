#include "tuner/cli/upload.h"

#include <inttypes.h>

#include "db/store/timestamp.h"

/* On a cluster the home is often on NFS, where the default database cannot be. */
static bool choose_database(upload *upload, error *err) {
    text path = {0};
    bool ok = location_for_uploads(upload->database_path, &path, err);
    upload->local_database = location_beside(text_string(&path), "");
    upload->database_path = upload->local_database.text;
    text_free(&path);
    return ok;
}

bool upload_prepare(const arguments *arguments, upload *result, error *err) {
    result->database_path = argument_value(arguments, "db");
    result->started_at = timestamp_now();
    TRY(remote_from_arguments(arguments, &result->token, &result->remote, err));

    TRY(!result->remote.url || choose_database(result, err));

    remote once = result->remote;
    once.never_retries = true;
    if (!once.url || client_check_upload(&once, err)) {
        return true;
    }
    if (err->code == ERROR_UNAVAILABLE) {
        fprintf(stderr, "warning: %s; it will be tried again at the end\n", err->message);
    }
    return err->code == ERROR_UNAVAILABLE;
}

bool upload_send(const upload *upload, const char *family_name, error *err) {
    if (!upload->remote.url) {
        return true;
    }
    export_request request = {"jsonl", &family_name, 1, .trials = true, .since = upload->started_at};
    import_summary summary = {0};
    store *store = store_open(upload->database_path, STORE_READ, err);
    TRY(store);

    bool ok = client_push(&upload->remote, &request, store, &summary, err);
    if (ok) {
        fprintf(stderr, "sent to %s; new winners there: %" PRId64 "; challengers that lost: %" PRId64 "\n",
                url_shown(upload->remote.url).text, summary.winners_adopted, summary.winners_rejected);
        text other_code = {0};
        import_summary_describe(&summary, &other_code);
        fputs(text_string(&other_code), stderr);
        text_free(&other_code);
    } else {
        error_set(err, err->code,
                  "%s\nThe results are kept. To send them later:\n"
                  "  tuner export --db %s --format jsonl --trials | tuner import --server %s -",
                  err->message, store_path(store), url_shown(upload->remote.url).text);
    }
    store_close(store);
    return ok;
}
