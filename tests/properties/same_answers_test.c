/* The command line, REST, libtuner and the exported header give one answer, whatever the families and the results. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "db/lookup/answer.h"
#include "db/store/cross_times.h"
#include "kernels/model/config.h"
#include "tests/api/c/calls.h"
#include "tests/api/server/served.h"
#include "tests/db/fixture.h"
#include "tests/properties/families.h"
#include "tests/support/compiler.h"

enum {
    FAMILIES = 6,
    QUESTIONS = 150, /* For each family. */
    COMMAND_EVERY = 15,
    STORED_GPUS = 5
};

/* The first five have results. */
static const gpu_model gpus[] = {
    {H100_NAME, 90, 132, 0},          {H100_NAME, 90, 60, 0},
    {"NVIDIA H200 NVL", 90, 130, 0},  {"NVIDIA A100-SXM4-80GB", 80, 108, 0},
    {"NVIDIA L4", 89, 58, 0},         {"NVIDIA H200", 90, 132, 0},
    {"NVIDIA H100 PCIe", 90, 114, 0}, {"NVIDIA B200", 100, 148, 0},
    {"nvidia l4", 89, 58, 0},
};

typedef struct {
    const family *family;
    gpu_model gpu;
    shape shape;
    l2_state l2;
    const char *summary; /* Of the answer, as the header's program prints it. */
} question;

typedef struct {
    served server;
    tuner_results *database;
    tuner_results *export;
} interfaces;

static void store_times(rng *rng, const run *run, const trial *won, const config *configs, size_t count) {
    cross_time times[8];
    cross_row row = {won->shape, won->l2, .times.items = times};
    for (size_t i = 0; i < count; i++) {
        times[row.times.count] = (cross_time){configs[i], draw_one_in(rng, 10) ? 0 : 1 + rng_uniform(rng)};
        row.times.count += draw_one_in(rng, 2);
    }
    error err;
    assert_ok(cross_times_put(run, &row, &err), err);
}

static void store_results(rng *rng, const family *family, const gpu_model *gpu) {
    run run = fixture_begin(NULL, family, fixture_environment(gpu->name, gpu->compute_capability, gpu->sm_count));
    error err;
    assert_ok(store_begin(run.store, STORE_WRITE, &err), err);

    bool has_a_range = draw_one_in(rng, 2);
    config winners[8] = {family->default_config};
    for (size_t i = 1; i < COUNT_OF(winners); i++) {
        winners[i] = draw_config(rng, family);
    }
    for (int left = draw_between(rng, 0, 150); left > 0; left--) {
        shape shape = draw_shape(rng, family);
        outcome ending = draw_one_in(rng, 3)     ? OUTCOME_OK
                         : draw_one_in(rng, 150) ? OUTCOME_CRASHED
                                                 : OUTCOME_OVER_LIMIT;
        const char *chosen = typed_config(family, &draw_from(rng, winners));
        trial made = fixture_trial(&run, typed_shape(family, &shape), chosen, ending, 1 + rng_uniform(rng));
        made.l2 = (l2_state)rng_below(rng, L2_STATE_COUNT);
        assert_ok(trials_add(&run, &made, &err), err);
        if (ending == OUTCOME_OK) {
            evidence reach = {CHECKS_VERSION, draw_shape(rng, family), draw_shape(rng, family), 0x1p40, {0}};
            for (size_t i = 0; i < family->dimension_count; i++) {
                reach.least.values[i] = MIN(reach.least.values[i], shape.values[i]);
                reach.most.values[i] = MAX(reach.most.values[i], shape.values[i]);
            }
            decision won = {.kind = DECISION_WON, .trial = &made, .evidence = draw_one_in(rng, 2) ? &reach : NULL};
            assert_ok(winners_decide(&run, &won, &err), err);
        }
        if (has_a_range && !draw_one_in(rng, 4)) {
            store_times(rng, &run, &made, winners, COUNT_OF(winners));
        }
    }
    assert_ok(store_end(run.store, true, &err), err);
    fixture_end(&run);
}

static question draw_question(rng *rng, const family *family, l2_state l2) {
    question drawn = {.family = family, .gpu = draw_from(rng, gpus), .l2 = l2};
    drawn.shape = draw_shape(rng, family);
    drawn.gpu.compute_capability *= draw_between(rng, 0, 1);
    drawn.gpu.sm_count *= draw_between(rng, 0, 1);
    drawn.gpu.shared_memory_limit = draw_one_in(rng, 4) ? 100000 : 0;
    return drawn;
}

/* What the question says beside its shape, as NAME=VALUE with `separator` between. */
static const char *fields_of(const question *question, const char *separator, const char *gpu_name) {
    const gpu_model *gpu = &question->gpu;
    const char *const names[] = {"cc", "sm_count", "shared_memory_limit"};
    const int numbers[] = {gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit};
    text fields = {0};
    text_printf(&fields, "l2=%s%sgpu=%s", l2_state_names[question->l2], separator, gpu_name);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (numbers[i] != 0) {
            text_printf(&fields, "%s%s=%d", separator, names[i], numbers[i]);
        }
    }
    return test_keep(&fields);
}

/* Each gives the answer's JSON and a newline, or "" for none. */
static const char *ask_rest(served server, const question *question) {
    response reply = http_get(server, test_format("/v1/best/%s?shape=%s&%s", question->family->name,
                                                  typed_shape(question->family, &question->shape),
                                                  fields_of(question, "&", url_escape(question->gpu.name))));
    return reply.status == 404 || strstr(reply.body, "could be") ? "" : (assert_status(reply, 200), reply.raw);
}

static const char *ask_library(tuner_results *results, const question *question) {
    char *json = NULL;
    tuner_lookup(results, question->family->name, typed_shape(question->family, &question->shape),
                 fields_of(question, ",", question->gpu.name), &json, NULL);
    const char *kept = json ? test_format("%s\n", json) : "";
    tuner_free(json);
    return kept;
}

static const char *ask_command(const question *question, const char *server_option) {
    const char *words[16] = {TUNER_BINARY, "best",    question->family->name,
                             "--json",     "--shape", typed_shape(question->family, &question->shape)};
    size_t count = 6;
    for (char *rest = test_format("%s", fields_of(question, ",", question->gpu.name)); rest; count++) {
        char *option = test_format("--%s", strsep(&rest, ","));
        for (char *at = option; (at = strchr(at, '_'));) {
            *at = '-';
        }
        words[count] = option;
    }
    words[count] = server_option;
    process_result result = process_finish(process_start(words));
    return assert_exit(result, result.out[0] ? 0 : 1).out;
}

static void assert_same(const question *question, const char *interface, const char *found, const char *expected) {
    if (!string_equal(found, expected)) {
        fail_case("%s\nat %s, with %s\nREST: %s\n%s: %s", question->family->revision,
                  typed_shape(question->family, &question->shape), fields_of(question, ",", question->gpu.name),
                  expected, interface, found);
    }
}

/* The match, and each parameter as a number: a string's is its enumerator. */
static const char *summarise(const family *family, const char *json) {
    if (!json[0]) {
        return "0";
    }
    json_t *answer = json_loads(json, 0, NULL);
    config chosen;
    error err;
    assert_ok(config_from_json(family, json_object_get(answer, "config"), &chosen, &err), err);

    text summary = {0};
    const char *match = json_string_value(json_object_get(answer, "match"));
    text_printf(&summary, "%d", string_index(match, match_names, COUNT_OF(match_names)));
    for (size_t i = 0; i < family->parameter_count; i++) {
        value each = config_value(family, &chosen, i);
        text_printf(&summary, " %a", each.kind == VALUE_STRING ? chosen.index[i] : value_real(each));
    }
    json_decref(answer);
    return test_keep(&summary);
}

static void ask_all_but_the_header(const interfaces *interfaces, question *question, bool with_commands) {
    const char *json = ask_rest(interfaces->server, question);
    assert_same(question, "libtuner", ask_library(interfaces->database, question), json);
    assert_same(question, "libtuner, from an export", ask_library(interfaces->export, question), json);
    if (with_commands) {
        assert_same(question, "tuner best", ask_command(question, NULL), json);
        assert_same(question, "tuner best --server",
                    ask_command(question, test_format("--server=%s", interfaces->server.url)), json);
    }
    question->summary = summarise(question->family, json);
}

/* A function, ask_NAME, that prints the summary. */
static void append_asker(const family *family, text *out) {
    text_printf(out,
                "static void ask_%s(const question *q) {\n    tuner_%s_config config;\n"
                "    tuner_match match = tuner_%s_best(&q->gpu",
                family->name, family->name, family->name);
    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        text_printf(out, ", %sq->shape[%zu]",
                    dimension->choices ? test_format("(tuner_%s_%s)", family->name, dimension->name) : "", i);
    }
    text_append(out, ", &config);\n    printf(\"%d\", (int)match);\n");
    for (size_t i = 0; i < family->parameter_count; i++) {
        text_printf(out, "    if (match) printf(\" %%a\", (double)config.%s);\n", family->parameters[i].name);
    }
    text_append(out, "    putchar('\\n');\n}\n");
}

static const char *write_program(question questions[FAMILIES][QUESTIONS]) {
    text source = {0};
    text_append(&source, "#include <stdio.h>\n#include \"cold.h\"\n#include \"warm.h\"\n"
                         "typedef struct question { void (*ask)(const struct question *); tuner_gpu gpu;"
                         " int64_t shape[4]; } question;\n");
    for (size_t i = 0; i < FAMILIES; i++) {
        append_asker(questions[i][0].family, &source);
    }

    text_append(&source, "static const question questions[] = {\n");
    for (size_t i = 0; i < (size_t)FAMILIES * QUESTIONS; i++) {
        const question *each = &questions[i / QUESTIONS][i % QUESTIONS];
        const int64_t *values = each->shape.values;
        text_printf(&source,
                    "    {ask_%s, {\"%s\", %d, %d, %d}, {%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "}},\n",
                    each->family->name, each->gpu.name, each->gpu.compute_capability, each->gpu.sm_count,
                    each->gpu.shared_memory_limit, values[0], values[1], values[2], values[3]);
    }
    text_append(&source, "};\nint main(void) {\n"
                         "    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) "
                         "questions[i].ask(&questions[i]);\n    return 0;\n}\n");
    return test_keep(&source);
}

/* A header holds one state of L2: the even families are asked about a cold cache, and the odd about a warm one. */
static void ask_the_header(const char *folder, question questions[FAMILIES][QUESTIONS]) {
    const char *cold = test_format("%s/cold.h", folder);
    const char *warm = test_format("%s/warm.h", folder);
    assert_exit(run_tuner("export", "--family=f0", "--family=f2", "--family=f4", "-o", cold), 0);
    assert_exit(run_tuner("export", "--family=f1", "--family=f3", "--family=f5", "--l2=warm", "-o", warm), 0);

    const char *program = compiler_build(LANGUAGE_C99, folder, write_program(questions), "-lm");
    char *lines = test_format("%s", assert_exit(run_program(program), 0).out);
    for (size_t i = 0; i < (size_t)FAMILIES * QUESTIONS; i++) {
        const question *each = &questions[i / QUESTIONS][i % QUESTIONS];
        assert_non_null(lines);
        assert_same(each, "the header", strsep(&lines, "\n"), each->summary);
    }
}

static void compare_the_interfaces(rng *rng) {
    const char *folder = test_folder();
    family *families[FAMILIES];
    for (size_t i = 0; i < FAMILIES; i++) {
        families[i] = draw_family(rng, test_format("f%zu", i));
        for (size_t j = 0; j < STORED_GPUS; j++) {
            store_results(rng, families[i], &gpus[j]);
        }
    }

    const char *export = test_write(folder, "winners.jsonl", fixture_export(NULL, "jsonl", false));
    interfaces interfaces = {serve(NULL), open_results(NULL), open_results(export)};
    question questions[FAMILIES][QUESTIONS];
    bool seen[COUNT_OF(match_names)] = {false};
    for (size_t i = 0; i < FAMILIES; i++) {
        for (size_t j = 0; j < QUESTIONS; j++) {
            questions[i][j] = draw_question(rng, families[i], i % 2 ? L2_WARM : L2_COLD);
            ask_all_but_the_header(&interfaces, &questions[i][j], j % COMMAND_EVERY == 0);
            seen[questions[i][j].summary[0] - '0'] = true;
        }
    }
    tuner_close(interfaces.database);
    tuner_close(interfaces.export);
    served_stop(interfaces.server);

    ask_the_header(folder, questions);
    assert_null(memchr(seen, false, sizeof seen));
    for (size_t i = 0; i < FAMILIES; i++) {
        family_free(families[i]);
    }
}

static void every_interface_gives_the_same_answer(void **state) {
    (void)state;
    property_check(compare_the_interfaces, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_interface_gives_the_same_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
