/* What --server means to a command that tunes: its results go to the local database first, and then there too. */
#ifndef TUNER_CLI_UPLOAD_H
#define TUNER_CLI_UPLOAD_H

#include "db/store/location.h"
#include "tuner/cli/remote.h"

/* It must not move. */
typedef struct {
    token token;
    remote remote;
    const char *database_path; /* For the tuning too. NULL for the default. */
    file_name local_database;
    int64_t started_at;
} upload;

/* Learns now, not after the budget is spent, that the server will refuse. One that is down earns only a warning. */
bool upload_prepare(const arguments *arguments, upload *result, error *err);

/* Sends the family's winners, and its trials since upload_prepare. Without --server it does nothing. */
bool upload_send(const upload *upload, const char *family_name, error *err);

#endif
