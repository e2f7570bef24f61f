/* The listening socket. */
#ifndef API_SERVER_HTTP_LISTENER_H
#define API_SERVER_HTTP_LISTENER_H

#include <sys/socket.h>

#include "base/error.h"

typedef struct {
    struct sockaddr_storage storage;
    socklen_t size;
} address;

/* "127.0.0.1:8080", "[::1]:8080", "localhost:8080", or a port alone, for loopback. Port 0 takes any free one. */
bool address_parse(const char *typed, address *result, error *err);
bool address_is_loopback(const address *address);

typedef struct {
    char text[80];
} address_text;
address_text address_format(const struct sockaddr *address);

/* The descriptor, or -1. The address gets the port that was taken. */
int listener_open(address *address, error *err);

#endif
