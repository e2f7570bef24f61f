#include <malloc.h>
#include <signal.h>
#include <stdlib.h>

#include "api/server/server.h"
#include "base/files.h"
#include "tuner/cli/remote.h"
#include "tuner/search/search.h"
#include "tuner/workers/devices.h"

enum {
    MAX_PEM_BYTES = 1 << 20,
    MALLOC_ARENAS = 4,
};

/* The options, with what they point to. */
typedef struct {
    server_options options;
    token token;
    text certificate;
    text private_key;
    error no_devices;
} settings;

static bool read_access(const arguments *arguments, settings *settings, error *err) {
    server_options *options = &settings->options;
    const char *listen = argument_value(arguments, "listen");
    if (!address_parse(listen ? listen : "127.0.0.1:8080", &options->address, err)) {
        return error_prefix(err, "--listen");
    }
    TRY(token_load(argument_value(arguments, "token-file"), &settings->token, err));
    unsetenv("TUNER_TOKEN"); /* Jobs have no use for it. */
    options->access =
        (access_policy){settings->token.text[0] ? settings->token.text : NULL, argument_given(arguments, "private")};

    if (options->access.private_reads && !options->access.token) {
        return error_set(err, ERROR_USAGE, "--private needs a token: give --token-file FILE, or set TUNER_TOKEN");
    }
    return options->access.token || address_is_loopback(&options->address) || argument_given(arguments, "public") ||
           error_set(err, ERROR_USAGE,
                     "other machines can reach %s; give --token-file FILE, or --public to let anyone read", listen);
}

static bool read_credentials(const arguments *arguments, settings *settings, error *err) {
    const char *certificate = argument_value(arguments, "tls-cert");
    const char *key = argument_value(arguments, "tls-key");
    if (!certificate || !key) {
        return !(certificate || key) || error_set(err, ERROR_USAGE, "--tls-cert and --tls-key go together");
    }
    bool ok = file_read(certificate, MAX_PEM_BYTES, &settings->certificate, err) &&
              file_read(key, MAX_PEM_BYTES, &settings->private_key, err);
    settings->options.certificate = text_string(&settings->certificate);
    settings->options.private_key = text_string(&settings->private_key);
    return ok;
}

static bool read_settings(const arguments *arguments, settings *settings, error *err) {
    int64_t connections = 0;
    int64_t idle_s = SERVER_DEFAULT_IDLE_S;
    TRY(argument_integer(arguments, "max-connections", 1, 1000000, &connections, err));
    TRY(argument_integer(arguments, "idle-timeout", 1, 3600, &idle_s, err));
    settings->options = (server_options){
        .database_path = argument_value(arguments, "db"),
        .max_connections = (int)connections,
        .idle_timeout_s = (int)idle_s,
        .log_requests = argument_given(arguments, "log-requests"),
    };
    return read_access(arguments, settings, err) && read_credentials(arguments, settings, err);
}

/* It forks, so it comes before any thread. */
static bool describe_host(settings *settings, error *err) {
    job_host *host = &settings->options.host;
    *host = (job_host){.why_no_devices = settings->no_devices.message, .find_strategy = search_strategy_name};

    device_list found = {0};
    size_t count = devices_list(&found, &settings->no_devices) ? found.count : 0;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = array_push(&host->devices, found.cards[i].gpu, err);
    }
    return ok;
}

static bool serve(const server_options *options, error *err) {
    /* The server's threads inherit this mask, so the signals wait for sigwait. */
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);

    /* Each arena keeps the most that it ever held, and by default there are eight for each processor. */
    mallopt(M_ARENA_MAX, MALLOC_ARENAS);

    server *server = server_start(options, err);
    TRY(server);
    if (options->access.token && !options->certificate && !address_is_loopback(&options->address)) {
        fputs("warning: without --tls-cert, the token crosses the network in the clear\n", stderr);
    }
    fprintf(stderr, "listening on %s\n", server_url(server));

    int received = 0;
    sigwait(&stops, &received);
    fputs("stopping\n", stderr);
    server_stop(server);
    return true;
}

static bool run(const arguments *arguments, error *err) {
    settings settings = {0};
    bool ok =
        read_settings(arguments, &settings, err) && describe_host(&settings, err) && serve(&settings.options, err);
    free(settings.options.host.devices.items);
    text_free(&settings.certificate);
    text_free(&settings.private_key);
    return ok;
}

const command serve_command = {
    .name = "serve",
    .summary = "Serve the REST API and the dashboard",
    .options =
        (const option[]){
            {.name = "listen", .value = "ADDRESS", .help = "default: 127.0.0.1:8080; port 0 takes any free one"},
            OPTION_DB,
            OPTION_TOKEN_FILE,
            {.name = "private", .help = "reads need the token too"},
            {.name = "public", .help = "listen beyond loopback with no token; anyone reads, nobody writes"},
            {.name = "tls-cert", .value = "FILE", .help = "speak HTTPS with this certificate chain, in PEM"},
            {.name = "tls-key", .value = "FILE", .help = "its private key, in PEM"},
            {.name = "max-connections", .value = "N", .help = "further clients wait their turn (default: 8192)"},
            {.name = "idle-timeout", .value = "SECONDS", .help = "for a request to arrive (default: 30)"},
            {.name = "log-requests", .help = "write a line of JSON for each request to standard error"},
            {0},
        },
    .run = run,
};
