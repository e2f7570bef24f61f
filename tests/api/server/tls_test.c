/* The server's certificate, and whom the client trusts. */
#include "tests/api/server/served.h"

typedef struct {
    const char *folder; /* Holds the certificate alone, under the name that a system gives its bundle. */
    const char *certificate;
    const char *key;
} identity;

static identity new_identity(void) {
    const char *folder = test_folder();
    identity made = {folder, test_format("%s/ca-certificates.crt", folder), test_format("%s/key.pem", test_folder())};
    assert_exit(run_program("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
                            "-nodes", "-subj", "/CN=tuner", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
                            made.key, "-out", made.certificate),
                0);
    return made;
}

static void it_speaks_tls_and_the_client_checks_the_certificate(void **state) {
    (void)state;
    identity own = new_identity();
    served server = serve("--tls-cert", own.certificate, "--tls-key", own.key);
    assert_contains(server.url, "https://");

    process_result trusted =
        run_tuner("best", "sum", "--shape=n=8", "--server", server.url, "--ca-file", own.certificate);
    assert_contains(assert_exit(trusted, 0).out, "default");
    assert_contains(assert_exit(run_tuner("best", "sum", "--shape=n=8", "--server", server.url), 1).err, "certificate");

    /* Before any tuning is spent. */
    process_result mistyped =
        run_tuner("tune", "sum", "--server", server.url, "--ca-file", test_format("%s.", own.certificate));
    assert_contains(assert_exit(mistyped, 1).err, "tuner tune: cannot read the certificates to trust");
    served_stop(server);
}

/* Runs a program in a mount namespace of its own, where `folder` holds the system's authorities. */
#define run_trusting(folder, ...)                                                                                      \
    run_program("unshare", "-rm", "sh", "-c", "mount --bind \"$0\" /etc/ssl/certs && exec \"$@\"", folder, __VA_ARGS__)

static void a_named_authority_replaces_the_systems(void **state) {
    (void)state;
    identity own = new_identity();
    if (run_trusting(own.folder, "true").status != 0) {
        skip();
    }
    served server = serve("--tls-cert", own.certificate, "--tls-key", own.key);
    const char *remote = test_format("--server=%s", server.url);
    assert_exit(run_trusting(own.folder, TUNER_BINARY, "best", "sum", "--shape=n=8", remote), 0);

    const char *other = test_format("--ca-file=%s", new_identity().certificate);
    process_result refused = run_trusting(own.folder, TUNER_BINARY, "best", "sum", "--shape=n=8", remote, other);
    assert_contains(assert_exit(refused, 1).err, "certificate");
    served_stop(server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_speaks_tls_and_the_client_checks_the_certificate),
        cmocka_unit_test(a_named_authority_replaces_the_systems),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
