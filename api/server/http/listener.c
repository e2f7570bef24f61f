#include "api/server/http/listener.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/chars.h"

static bool is_port(const char *typed) {
    size_t digits = strspn(typed, "0123456789");
    return digits >= 1 && digits <= 5 && typed[digits] == '\0' && strtol(typed, NULL, 10) <= UINT16_MAX;
}

bool address_parse(const char *typed, address *result, error *err) {
    char copy[256];
    bool whole = string_copy(copy, sizeof copy, typed);
    char *colon = strrchr(copy, ':');
    const char *port = colon ? colon + 1 : copy;
    const char *host = colon && colon > copy ? copy : "localhost";
    if (!whole || !is_port(port)) {
        return error_set(err, ERROR_USAGE, "\"%s\" is not an address such as 127.0.0.1:8080 or [::1]:8080", typed);
    }
    if (colon) {
        *colon = '\0';
    }
    if (colon && copy[0] == '[' && colon[-1] == ']') {
        colon[-1] = '\0';
        host++;
    }

    struct addrinfo *found = NULL;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(string_equal(host, "localhost") ? "127.0.0.1" : host, port, &hints, &found);
    if (status != 0) {
        return error_set(err, ERROR_USAGE, "cannot find the host \"%s\": %s", host, gai_strerror(status));
    }
    result->size = found->ai_addrlen;
    memcpy(&result->storage, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool address_is_loopback(const address *address) {
    if (address->storage.ss_family == AF_INET6) {
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)&address->storage)->sin6_addr);
    }
    return ntohl(((const struct sockaddr_in *)&address->storage)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

address_text address_format(const struct sockaddr *address) {
    bool six = address->sa_family == AF_INET6;
    char host[64] = "?";
    char port[8] = "?";
    getnameinfo(address, six ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in), host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);

    address_text result;
    snprintf(result.text, sizeof result.text, six ? "[%s]:%s" : "%s:%s", host, port);
    return result;
}

static bool listen_on(int descriptor, address *address) {
    struct sockaddr *name = (struct sockaddr *)&address->storage;
    TRY(setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    TRY(bind(descriptor, name, address->size) == 0);
    TRY(listen(descriptor, SOMAXCONN) == 0);
    return getsockname(descriptor, name, &address->size) == 0;
}

int listener_open(address *address, error *err) {
    address_text wanted = address_format((struct sockaddr *)&address->storage);
    int descriptor = socket(address->storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor >= 0 && listen_on(descriptor, address)) {
        return descriptor;
    }

    error_set_errno(err, "cannot listen on %s", wanted.text);
    if (descriptor >= 0) {
        close(descriptor);
    }
    return -1;
}
