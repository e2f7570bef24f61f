#include "db/store/backup.h"
#include "tuner/cli/command.h"

static bool run(const arguments *arguments, error *err) {
    text saved_as = {0};
    bool ok = store_restore(argument_value(arguments, "db"), argument_value(arguments, NULL), &saved_as, err);
    if (saved_as.length > 0) {
        printf("What the database held is kept in %s\n", saved_as.data);
    }
    text_free(&saved_as);
    return ok;
}

const command restore_command = {
    .name = "restore",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Give the database the content of a backup, even while it is served",
    .options = (const option[]){OPTION_DB, {0}},
    .run = run,
};
