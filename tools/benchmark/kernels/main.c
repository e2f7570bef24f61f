/* The benchmark: each built-in family's stored winners beside its peers, in one process and with one timer. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/chars.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/shape.h"
#include "tools/benchmark/kernels/comparison.h"
#include "tools/benchmark/kernels/report.h"
#include "tuner/workers/devices.h"
#include "tuner/workers/gpu_lock.h"

enum {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE
};

#define ADDRESS(family) &family##_peers,
#define NAME(family) " " #family
static const peer_group *const groups[] = {FOR_EACH_PEER_GROUP(ADDRESS)};

static const char usage[] = "usage: tools/bench [--db FILE] [FAMILY]...\n\n"
                            "Times the stored winners beside their peers, on the first GPU of CUDA_VISIBLE_DEVICES.\n"
                            "The families are:" FOR_EACH_PEER_GROUP(NAME) "\n";

typedef struct {
    const char *database; /* NULL for the usual one. */
    bool wanted[COUNT_OF(groups)];
    bool help;
} request;

static bool want_family(request *request, const char *name) {
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (string_equal(groups[i]->family, name)) {
            request->wanted[i] = true;
            return true;
        }
    }
    fprintf(stderr, "tools/bench: no family \"%s\" has peers\n", name);
    return false;
}

static bool parse_request(int argc, char **argv, request *result) {
    static const struct option options[] = {
        {"db", required_argument, NULL, 'd'}, {"help", no_argument, NULL, 'h'}, {0}};
    for (int letter; (letter = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (letter == 'd') {
            result->database = optarg;
        } else if (letter == 'h') {
            result->help = true;
        } else {
            return false;
        }
    }

    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        result->wanted[i] = optind == argc;
    }
    for (int i = optind; i < argc; i++) {
        if (!want_family(result, argv[i])) {
            return false;
        }
    }
    return true;
}

static bool blame(const benchmark_case *item, error *err) {
    shape_blame(item->problem.family, &item->problem.shape, err);
    return error_prefix(err, "%s", item->problem.family->name);
}

static bool run_cases(const gpu_session *session, benchmark_cases *cases, const peer_group *peers, error *err) {
    benchmark_case *items = cases->list.items;
    bool ok = true;
    for (size_t i = 0; ok && i < cases->list.count; i++) {
        ok = comparison_time_winner(session, cases, peers, &items[i], err) || blame(&items[i], err);
    }
    for (size_t i = 0; ok && i < cases->list.count; i++) {
        ok = comparison_run(session, cases, peers, &items[i], err) || blame(&items[i], err);
    }
    return ok;
}

static bool benchmark_family(const gpu_session *session, store *store, const peer_group *peers, error *err) {
    family *family = catalog_load(peers->family, err);
    benchmark_cases cases = {0};
    text report = {0};

    bool ok = family && benchmark_cases_load(store, family, &session->device.environment.gpu, &cases, err) &&
              run_cases(session, &cases, peers, err);
    if (ok) {
        report_append(&cases, peers, &report);
        ok = text_check(&report, err);
        fputs(text_string(&report), stdout);
        fflush(stdout);
    }

    text_free(&report);
    benchmark_cases_free(&cases);
    family_free(family);
    return ok;
}

static void introduce(const environment *card) {
    printf("%s, driver %s, NVRTC %s, timed with %s from a cold L2. A ratio above 1 favours the winner.\n",
           card->gpu.name, card->driver, card->nvrtc, timing_method_names[card->method]);
}

static int fail(const error *err) {
    fprintf(stderr, "tools/bench: %s\n", err->message);
    return EXIT_FAILED;
}

static int run_family(const char *database, const peer_group *peers, bool is_first) {
    error err;
    compiler compiler = {0};
    gpu_session *session = NULL;
    store *store = store_open(database, STORE_READ, &err);
    bool ok = store && compiler_open(&compiler, &err) && (session = gpu_session_open(0, &compiler, &err));
    if (ok && is_first) {
        introduce(&session->device.environment);
    }
    ok = ok && benchmark_family(session, store, peers, &err);

    gpu_session_close(session);
    compiler_close(&compiler);
    store_close(store);
    return ok ? EXIT_DONE : fail(&err);
}

/* Until the process ends. */
static bool lock_first_card(error *err) {
    device_list devices;
    int lock = devices_list(&devices, err) ? gpu_lock_open(devices.cards[0].uuid, err) : -1;
    return lock >= 0 && (gpu_lock_try(lock) || error_set(err, ERROR_UNAVAILABLE, "another run is using the GPU"));
}

/* A peer can leave its mark on a context: once cuSOLVER has run in one, every launch there takes about 0.4 us more. */
static int run_each_in_a_process(const request *request) {
    error err;
    bool is_first = true;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (!request->wanted[i]) {
            continue;
        }
        pid_t child = fork();
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            return run_family(request->database, groups[i], is_first);
        }

        int status = 0;
        if (child < 0 || waitpid(child, &status, 0) < 0) {
            error_format_errno(&err, "cannot start a process");
            return fail(&err);
        }
        if (WIFSIGNALED(status)) {
            error_format(&err, ERROR_SYSTEM, "%s ended with signal %d", groups[i]->family, WTERMSIG(status));
            return fail(&err);
        }
        if (WEXITSTATUS(status) != EXIT_DONE) {
            return EXIT_FAILED;
        }
        is_first = false;
    }
    return EXIT_DONE;
}

int main(int argc, char **argv) {
    request request = {0};
    if (!parse_request(argc, argv, &request)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    if (request.help) {
        fputs(usage, stdout);
        return EXIT_DONE;
    }

    error err;
    return lock_first_card(&err) ? run_each_in_a_process(&request) : fail(&err);
}
