/* libtuner leaves the signals of its process alone, and needs no home. On the test driver. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/api/c/gpu_fixture.h"

static atomic_int received;
static atomic_int sent;
static atomic_bool is_prepared;

static void count_signal(int number, siginfo_t *details, void *unused) {
    (void)unused;
    received += details->si_signo == number && details->si_pid == getpid();
}

static void *send_signals(void *unused) {
    while (!is_prepared) {
        kill(getpid(), ++sent % 2 ? SIGTERM : SIGINT);
        for (int waits = 0; received < sent && waits < 10000; waits++) {
            usleep(100);
        }
    }
    return unused;
}

/* It must come first: NVRTC takes the signals over in a process's first compilation. */
static void signals_during_a_compilation_reach_the_applications_handler(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    const char *add = write_add_family();
    struct sigaction own = {.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO};
    sigaction(SIGTERM, &own, NULL);
    sigaction(SIGINT, &own, NULL);

    pthread_t sender;
    assert_int_equal(pthread_create(&sender, NULL, send_signals, NULL), 0);
    prepare(fixture, add, "n=8");
    is_prepared = true;
    pthread_join(sender, NULL);
    assert_true(sent > 1);
    assert_int_equal(received, sent);

    struct sigaction after;
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = SIG_DFL}, &after);
    assert_true(after.sa_sigaction == count_signal);
    assert_int_equal(after.sa_flags & (SA_SIGINFO | SA_RESTART), SA_SIGINFO);
    signal(SIGINT, SIG_DFL);
}

static void a_plan_is_prepared_without_a_home_to_write_to(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    const char *homes[] = {"/proc/no/such/home", NULL};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        const char *add = write_add_family();
        store_winner(add, &fixture->gpu.environment.gpu, "n=64", "TIMES=2");
        unsetenv("TUNER_CACHE");
        unsetenv("XDG_CACHE_HOME");
        assert_int_equal(homes[i] ? setenv("HOME", homes[i], true) : unsetenv("HOME"), 0);

        assert_succeeds(tuner_run, prepare(fixture, add, "n=64"), &CALL(NULL, fixture->x, fixture->y + 64 * i));
        assert_float_equal(float_at(fixture, fixture->y + 64 * i), 2, 0);
        tuner_close(fixture->results);
        fixture->results = NULL;
    }

    const char *add = write_add_family();
    unsetenv("TUNER_CACHE");
    unsetenv("TUNER_DB");
    unsetenv("XDG_DATA_HOME");
    assert_succeeds(tuner_run, prepare(fixture, add, "n=64"), &CALL(NULL, fixture->x, fixture->y));
    assert_float_equal(float_at(fixture, fixture->y), 1, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(signals_during_a_compilation_reach_the_applications_handler),
        TEST(a_plan_is_prepared_without_a_home_to_write_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
