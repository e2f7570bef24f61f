#include "api/server/http/access.h"

#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <string.h>
#include <strings.h>

#define BEARER "Bearer "

/* Hashing first hides even the token's length from the clock. */
static bool same_secret(const char *given, const char *expected) {
    unsigned char hashes[2][32];
    return gnutls_hash_fast(GNUTLS_DIG_SHA256, given, strlen(given), hashes[0]) == 0 &&
           gnutls_hash_fast(GNUTLS_DIG_SHA256, expected, strlen(expected), hashes[1]) == 0 &&
           gnutls_memcmp(hashes[0], hashes[1], sizeof hashes[0]) == 0;
}

/* NULL when there is none. */
static const char *token_of(const request *request) {
    const char *header = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    const char *given = header && strncasecmp(header, BEARER, strlen(BEARER)) == 0 ? header + strlen(BEARER) : NULL;
    return given ? given + strspn(given, " ") : NULL;
}

bool access_has_token(const access_policy *policy, const request *request) {
    const char *given = token_of(request);
    return given && policy->token && same_secret(given, policy->token);
}

static bool check_token(const access_policy *policy, const request *request, reply *reply, error *err) {
    if (access_has_token(policy, request)) {
        return true;
    }
    reply_add_header(reply, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer realm=\"tuner\"");
    return reply_refuse(reply, MHD_HTTP_UNAUTHORIZED, err, "%s",
                        token_of(request) ? "this is not the server's token"
                                          : "send the server's token as `Authorization: Bearer TOKEN`");
}

/* Browsers say where a page came from; other clients say nothing. */
static bool comes_from_elsewhere(const request *request) {
    const char *origin = request_header(request, MHD_HTTP_HEADER_ORIGIN);
    const char *host = request_header(request, MHD_HTTP_HEADER_HOST);
    const char *authority = origin ? strstr(origin, "://") : NULL;
    return origin && !(authority && host && strcasecmp(authority + strlen("://"), host) == 0);
}

bool access_check(const access_policy *policy, access_level level, const request *request, reply *reply, error *err) {
    if (level == ACCESS_OPEN || (level == ACCESS_READ && !policy->private_reads)) {
        return true;
    }
    if (level == ACCESS_WRITE && comes_from_elsewhere(request)) {
        return reply_refuse(reply, MHD_HTTP_FORBIDDEN, err, "a page from another origin may not write to this server");
    }
    if (!policy->token) {
        return reply_refuse(reply, MHD_HTTP_FORBIDDEN, err,
                            "this server takes no writes; start it with --token-file FILE or TUNER_TOKEN");
    }
    return check_token(policy, request, reply, err);
}
