/* Who may ask what. */
#ifndef API_SERVER_HTTP_ACCESS_H
#define API_SERVER_HTTP_ACCESS_H

#include "api/server/http/reply.h"

typedef enum {
    ACCESS_OPEN, /* Holds no results: the health check, the dashboard's files. */
    ACCESS_READ,
    ACCESS_WRITE,
} access_level;

typedef struct {
    const char *token; /* With NULL, nobody may write. */
    bool private_reads;
} access_policy;

bool access_has_token(const access_policy *policy, const request *request);

/* A refusal sets the reply's status, and its challenge. */
bool access_check(const access_policy *policy, access_level level, const request *request, reply *reply, error *err);

#endif
