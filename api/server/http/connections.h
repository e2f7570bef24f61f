/*
 * The open connections, and for how long each has kept the server waiting. That one number ends a silent connection, a
 * request that arrives a byte at a time, and a reply that is not read; and it says who makes way when slots run short.
 */
#ifndef API_SERVER_HTTP_CONNECTIONS_H
#define API_SERVER_HTTP_CONNECTIONS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

typedef struct open_connection open_connection;

/* Set the first three, and zero the rest. */
typedef struct {
    int limit;
    double timeout_s;
    pthread_mutex_t lock;

    atomic_int count;
    LIST_HEAD(, open_connection) all;
} connection_set;

/* NULL without memory. Remove a connection before its socket is closed. */
open_connection *connections_add(connection_set *set, int socket);
void connections_remove(connection_set *set, open_connection *connection);

/* Few slots are free, so a connection should end with its reply. */
bool connections_are_crowded(const connection_set *set);

/* Shuts down those that are past the time-out and, while it is crowded, those that have been idle longest. */
void connections_sweep(connection_set *set);

/* The server is at work, and the client's clock stands still. */
void connection_pause_clock(open_connection *connection);

/* It is the client's turn, with extra time to read a reply of this size. Moments are those of clock_now_s. */
void connection_restart_clock(open_connection *connection, double now_s, uint64_t reply_bytes);

/* A body earns time as it arrives. */
void connection_credit(open_connection *connection, uint64_t received_bytes);

#endif
