#include "api/server/http/connections.h"

#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/array.h"
#include "base/clock.h"

/* The slowest transfer that never times out. */
static const double least_bytes_per_s = 16384;

/* A client that has just connected, or just been answered, is probably about to send. */
static const double grace_s = 1;

struct open_connection {
    LIST_ENTRY(open_connection) link;
    int socket;
    _Atomic double waiting_since_s; /* INFINITY while the clock is paused. */
};

open_connection *connections_add(connection_set *set, int socket) {
    open_connection *connection = malloc(sizeof *connection);
    if (connection) {
        connection->socket = socket;
        atomic_init(&connection->waiting_since_s, clock_now_s());
        pthread_mutex_lock(&set->lock);
        LIST_INSERT_HEAD(&set->all, connection, link);
        set->count++;
        pthread_mutex_unlock(&set->lock);
    }
    return connection;
}

void connections_remove(connection_set *set, open_connection *connection) {
    if (connection) {
        pthread_mutex_lock(&set->lock);
        LIST_REMOVE(connection, link);
        set->count--;
        pthread_mutex_unlock(&set->lock);
        free(connection);
    }
}

/* How many must go for an eighth of the slots, and at least one, to be free. */
static int excess_of(const connection_set *set) {
    return set->count - (set->limit - (set->limit + 7) / 8);
}

bool connections_are_crowded(const connection_set *set) {
    return excess_of(set) > 0;
}

typedef struct {
    int socket;
    double waited_s;
} idle_socket;

static int longest_first(const void *a, const void *b) {
    double difference = ((const idle_socket *)b)->waited_s - ((const idle_socket *)a)->waited_s;
    return (difference > 0) - (difference < 0);
}

/* Then it is the server that is behind. */
static bool has_unread_bytes(int socket) {
    int count = 0;
    return ioctl(socket, FIONREAD, &count) == 0 && count > 0;
}

/* libmicrohttpd takes a shutdown for the client's leaving, and closes the socket on its own thread. */
void connections_sweep(connection_set *set) {
    ARRAY(idle_socket) idle = {0};
    double now_s = clock_now_s();

    pthread_mutex_lock(&set->lock);
    int excess = excess_of(set);
    for (open_connection *at = LIST_FIRST(&set->all); at; at = LIST_NEXT(at, link)) {
        idle_socket candidate = {at->socket, now_s - at->waiting_since_s};
        error left_to_the_next_sweep;
        if (candidate.waited_s > set->timeout_s) {
            shutdown(at->socket, SHUT_RDWR);
            excess--;
        } else if (excess > 0 && candidate.waited_s > grace_s) {
            (void)array_push(&idle, candidate, &left_to_the_next_sweep);
        }
    }

    if (idle.count > 0) {
        qsort(idle.items, idle.count, sizeof *idle.items, longest_first);
    }
    for (size_t i = 0; i < idle.count && excess > 0; i++) {
        if (!has_unread_bytes(idle.items[i].socket)) {
            shutdown(idle.items[i].socket, SHUT_RDWR);
            excess--;
        }
    }
    pthread_mutex_unlock(&set->lock);
    free(idle.items);
}

static void set_clock(open_connection *connection, double since_s) {
    atomic_store_explicit(&connection->waiting_since_s, since_s, memory_order_relaxed);
}

void connection_pause_clock(open_connection *connection) {
    set_clock(connection, INFINITY);
}

void connection_restart_clock(open_connection *connection, double now_s, uint64_t reply_bytes) {
    set_clock(connection, now_s + (double)reply_bytes / least_bytes_per_s);
}

void connection_credit(open_connection *connection, uint64_t received_bytes) {
    set_clock(connection,
              fmin(clock_now_s(), connection->waiting_since_s + (double)received_bytes / least_bytes_per_s));
}
