/* The secret that a server and its clients share. */
#ifndef API_CLIENT_TOKEN_H
#define API_CLIENT_TOKEN_H

#include "base/error.h"

/* Empty when there is none. It is never taken from the command line, which other users can read. */
typedef struct {
    char text[1024];
} token;

/* From this file, or with NULL from $TUNER_TOKEN. */
bool token_load(const char *path, token *result, error *err);

#endif
