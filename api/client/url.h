/* A server's URL may hold a user and a password for a proxy in front of it. Only requests may carry those. */
#ifndef API_CLIENT_URL_H
#define API_CLIENT_URL_H

typedef struct {
    char text[1024];
} shown_url;

/* For messages and names. It drops all from the scheme to the last @, so that a malformed URL is safe too. */
shown_url url_shown(const char *url);

#endif
