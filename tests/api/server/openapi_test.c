/* Holds the server to api/server/openapi.json. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/server/routes/routes.h"
#include "db/store/jobs.h"
#include "db/store/reports.h"
#include "tests/api/server/served.h"
#include "tests/db/fixture.h"

static const json_t *resolve(const json_t *document, const json_t *parameter) {
    const char *reference = json_string_value(json_object_get(parameter, "$ref"));
    const json_t *shared = json_object_get(json_object_get(document, "components"), "parameters");
    return reference ? json_object_get(shared, strrchr(reference, '/') + 1) : parameter;
}

static void assert_same_parameters(const json_t *document, const json_t *operation, const route *route) {
    text described = {0};
    const json_t *parameters = json_object_get(operation, "parameters");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *parameter = resolve(document, json_array_get(parameters, i));
        if (string_equal(json_string_value(json_object_get(parameter, "in")), "query")) {
            text_printf(&described, "%s ", json_string_value(json_object_get(parameter, "name")));
        }
    }
    text taken = {0};
    for (const char *const *name = route->parameters; *name; name++) {
        text_printf(&taken, "%.*s ", (int)strcspn(*name, "*"), *name);
    }
    assert_string_equal(text_string(&described), text_string(&taken));
    text_free(&described);
    text_free(&taken);
}

static void every_route_is_described_and_no_other(void **state) {
    (void)state;
    test_folder();
    served server = serve(NULL);
    json_t *document = json_loads(http_get(server, "/openapi.json").raw, JSON_REJECT_DUPLICATES, NULL);
    served_stop(server);

    json_t *paths = json_object_get(document, "paths");
    for (const route *route = routes; route < routes + route_count; route++) {
        if (string_equal(route->path, "/") || string_starts_with(route->path, "/dashboard/")) {
            continue;
        }
        const char *method = string_equal(route->method, "GET") ? "get" : "post";
        json_t *operations = json_object_get(paths, route->path);
        const json_t *operation = json_object_get(operations, method);
        if (!operation) {
            fail_msg("%s %s is not described", route->method, route->path);
        }
        assert_int_equal(json_array_size(json_object_get(operation, "security")) == 1, route->access == ACCESS_WRITE);
        if (route->parameters) {
            assert_same_parameters(document, operation, route);
        }

        json_object_del(operations, method);
        if (json_object_size(operations) == 0) {
            json_object_del(paths, route->path);
        }
    }
    assert_int_equal(json_object_size(paths), 0);
    json_decref(document);
}

/* Under the name that the document's examples use, so that its requests find something. */
static void store_one_of_each(void) {
    family *sum = fixture_family("sum", "`shape`: {`n`: {}, `mode`: {`choices`: [`a`, `b`], `default`: `a`}},"
                                        "`parameters`: {`A`: [1, 2], `B`: [0.5], `C`: [`x`]}, `work`: {`bytes`: `n`}");
    run run = fixture_begin(NULL, sum, H100);
    fixture_win(&run, "n=1048576", "A=1", 9);
    fixture_win(&run, "n=1048576", "A=2", 8);
    fixture_fail(&run, "n=1", "A=2");

    error err;
    bool added = false;
    int64_t id = 0;
    json_t *request = json_pack("{s:s}", "family", "sum");
    assert_ok(reports_add(run.store, request, 0, &added, &err) && jobs_add(run.store, request, &id, &err), err);
    json_decref(request);
    fixture_end(&run);
    family_free(sum);
}

static void schemathesis_finds_no_fault(void **state) {
    (void)state;
    const char *toolchain = getenv("TUNER_TOOLCHAIN");
    const char *program = test_format("%s/python/bin/schemathesis", toolchain ? toolchain : "");
    if (access(program, X_OK) != 0) {
        skip();
    }
    const char *folder = test_folder();
    store_one_of_each();
    served server = serve(token_option(folder));

    /* A list that is too long is refused with 413, which it does not expect. */
    test_write(folder, "schemathesis.toml",
               "[checks.negative_data_rejection]\n"
               "expected-statuses = [400, 401, 403, 404, 405, 406, 409, 413, 415, 422, 428, 429, \"5xx\"]\n");

    /* Which shapes are valid depends on the family, which no schema can say: a valid request may be refused. */
    process_result result =
        run_program("env", "-C", folder, program, "run", test_format("%s/openapi.json", server.url),
                    test_format("--header=%s", AUTHORIZED), "--checks=all", "--exclude-checks=positive_data_acceptance",
                    "--seed=1", "--max-examples=25", "--suppress-health-check=all", "--no-color");
    fputs(result.status != 0 ? result.out : "", stdout); /* It is too long for a failure's message. */
    assert_exit(result, 0);
    assert_lacks(served_stop(server), "warning");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_route_is_described_and_no_other),
        cmocka_unit_test(schemathesis_finds_no_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
