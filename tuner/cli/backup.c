#include "db/store/backup.h"
#include "tuner/cli/command.h"

static bool run(const arguments *arguments, error *err) {
    store *store = store_open(argument_value(arguments, "db"), STORE_READ, err);
    bool ok =
        store &&
        (store_exists(store) || error_set(err, ERROR_NOT_FOUND, "there is no database at %s", store_path(store))) &&
        store_backup(store, argument_value(arguments, NULL), err);
    store_close(store);
    return ok;
}

const command backup_command = {
    .name = "backup",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Copy the database to a new file, even while it is in use",
    .options = (const option[]){OPTION_DB, {0}},
    .run = run,
};
