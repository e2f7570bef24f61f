/* Headless Chromium, driven through its DevTools pipe. It can reach nothing but loopback. */
#ifndef TESTS_API_SERVER_BROWSER_H
#define TESTS_API_SERVER_BROWSER_H

#include <stdio.h>

#include "base/text.h"
#include "tests/support/process.h"

typedef struct {
    process process;
    FILE *channel;
    const char *session;
    int last_id;
    text requests; /* The URL of each, on a line. */
    text errors;   /* Uncaught exceptions, and breaches of the content security policy. */
} browser;

bool browser_is_installed(void);
void browser_start(browser *browser, const char *folder);
void browser_stop(browser *browser);

/* Loads the page afresh, even if only its fragment differs. */
void browser_open(browser *browser, const char *url);

/* The value of a JavaScript expression, as a string. */
const char *browser_evaluate(browser *browser, const char *expression);

/* Waits, for a minute at most, until the page shows `part`, and gives all its text. */
const char *browser_await(browser *browser, const char *part);

#endif
