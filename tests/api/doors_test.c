/* Seeded random queries get the same answer from the exported header, from REST and from the command line. */
#include <stdlib.h>
#include <string.h>

#include "base/rng.h"
#include "base/text.h"
#include "tests/api/served.h"
#include "tests/db/compiler.h"
#include "tests/db/fixture.h"

enum {
    QUERY_COUNT = 1500,
    COMMAND_EVERY = 10,
    STORED_GPUS = 5
};

static const gpu_model gpus[] = {
    {H100_NAME, 90, 132, 0},          {H100_NAME, 90, 60, 0},
    {"NVIDIA H200 NVL", 90, 130, 0},  {"NVIDIA A100-SXM4-80GB", 80, 108, 0},
    {"NVIDIA L4", 89, 58, 0},         {"NVIDIA H200", 90, 132, 0},
    {"NVIDIA H100 PCIe", 90, 114, 0}, {"NVIDIA B200", 100, 148, 0},
};

static const char members[] =
    "`shape`: {`m`: {`min`: 0}, `world`: {`exact`: true}, `n`: {}, `layout`: {`choices`: [`row`, `column`]}},"
    "`parameters`: {`TILE`: [1, 2, 3, 4, 6, 8], `STAGES`: [1, 2, 3, 4]}, `default`: {`TILE`: 2},"
    "`constraints`: [`n % TILE == 0`, `STAGES * 49152 <= shared_memory_limit`,"
    "                `STAGES < 3 or compute_capability >= 90 or layout == 'row'`, `m / TILE < 4 * sm_count`]";

static const char program_source[] =
    "#include <stdio.h>\n"
    "#include <string.h>\n"
    "#include \"tuned.h\"\n"
    "int main(int argc, char **argv) {\n"
    "    static const char *const matches[] = {\"none\", \"exact\", \"nearest_shape\", \"similar_gpu\", \"default\"};\n"
    "    FILE *queries = fopen(argv[argc - 1], \"r\");\n"
    "    char name[128];\n"
    "    tuner_gpu gpu = {name, 0, 0, 0};\n"
    "    int m, world, n, layout;\n"
    "    while (fscanf(queries, \" %127[^;];%d %d %d %d %d %d\", name, &gpu.compute_capability, &gpu.sm_count, &m,\n"
    "                  &world, &n, &layout) == 7) {\n"
    "        tuner_doors_config config = {0, 0};\n"
    "        tuner_match match = tuner_doors_best(&gpu, m, world, n, (tuner_doors_layout)layout, &config);\n"
    "        printf(\"%s %d %d\\n\", matches[match], config.TILE, config.STAGES);\n"
    "    }\n"
    "    return 0;\n"
    "}\n";

typedef struct {
    gpu_model gpu;
    int m, world, n, layout;
} question;

static question draw_question(rng *rng, size_t gpu_count) {
    static const int rows[] = {0, 1, 4, 16, 600};
    static const int columns[] = {5, 6, 7, 12, 18, 24, 48, 96};
    question drawn = {.gpu = gpus[rng_below(rng, gpu_count)]};
    drawn.m = rows[rng_below(rng, COUNT_OF(rows))];
    drawn.world = 1 + (rng_below(rng, 8) == 0);
    drawn.n = columns[rng_below(rng, COUNT_OF(columns))];
    drawn.layout = (int)rng_below(rng, 2);
    return drawn;
}

static const char *shape_of(const question *question) {
    return test_format("m=%d,world=%d,n=%d,layout=%s", question->m, question->world, question->n,
                       question->layout ? "column" : "row");
}

static void store_results(rng *rng) {
    static const int tiles[] = {1, 2, 3, 4, 6, 8};
    family *doors = fixture_family("doors", members);
    for (size_t i = 0; i < STORED_GPUS; i++) {
        run run =
            fixture_begin(NULL, doors, fixture_environment(gpus[i].name, gpus[i].compute_capability, gpus[i].sm_count));
        error err;
        assert_ok(store_begin(run.store, STORE_WRITE, &err), err);
        for (size_t j = 0; j < 400; j++) {
            question place = draw_question(rng, 1);
            int tile = tiles[rng_below(rng, COUNT_OF(tiles))];
            const char *config = test_format("TILE=%d,STAGES=%d", tile, 1 + (int)rng_below(rng, 4));
            if (j < 40 / (i + 1)) {
                fixture_win(&run, shape_of(&place), config, 1);
            } else {
                fixture_fail(&run, shape_of(&place), config);
            }
        }
        assert_ok(store_end(run.store, true, &err), err);
        fixture_end(&run);
    }
    family_free(doors);
}

/* In the words of the program above. */
static const char *summarise(const char *json) {
    json_t *answer = json_loads(json, 0, NULL);
    const char *match = "none";
    int tile = 0;
    int stages = 0;
    json_unpack(answer, "{s:s, s:{s:i, s:i}}", "match", &match, "config", "TILE", &tile, "STAGES", &stages);
    const char *summary = test_format("%s %d %d\n", match, tile, stages);
    json_decref(answer);
    return summary;
}

static const char *ask_rest(served server, const question *question) {
    const gpu_model *gpu = &question->gpu;
    response reply =
        http_get(server, test_format("/v1/best/doors?shape=%s&gpu=%s%s%s", shape_of(question), url_escape(gpu->name),
                                     gpu->compute_capability ? test_format("&cc=%d", gpu->compute_capability) : "",
                                     gpu->sm_count ? test_format("&sm_count=%d", gpu->sm_count) : ""));
    assert_true(reply.status == 200 || reply.status == 404 || strstr(reply.body, "could be"));
    return reply.status == 200 ? reply.raw : "";
}

static const char *ask_command(const question *question, const char *server_option) {
    const gpu_model *gpu = &question->gpu;
    const char *words[12] = {TUNER_BINARY,       "best",  "doors",  "--json", "--shape",
                             shape_of(question), "--gpu", gpu->name};
    size_t count = 8;
    if (gpu->compute_capability) {
        words[count++] = test_format("--cc=%d", gpu->compute_capability);
    }
    if (gpu->sm_count) {
        words[count++] = test_format("--sm-count=%d", gpu->sm_count);
    }
    words[count] = server_option;
    process_result result = process_finish(process_start(words));
    return assert_exit(result, result.out[0] ? 0 : 1).out;
}

static void every_door_gives_the_same_answer(void **state) {
    (void)state;
    const char *folder = test_folder();
    rng rng = {16};
    store_results(&rng);
    assert_exit(run_tuner("export", "-o", test_format("%s/tuned.h", folder)), 0);
    served server = serve(NULL);

    text questions = {0};
    text answers = {0};
    for (int i = 0; i < QUERY_COUNT; i++) {
        question asked = draw_question(&rng, COUNT_OF(gpus));
        asked.gpu.compute_capability *= (int)rng_below(&rng, 2);
        asked.gpu.sm_count *= (int)rng_below(&rng, 2);
        text_printf(&questions, "%s;%d %d %d %d %d %d\n", asked.gpu.name, asked.gpu.compute_capability,
                    asked.gpu.sm_count, asked.m, asked.world, asked.n, asked.layout);

        const char *json = ask_rest(server, &asked);
        text_append(&answers, summarise(json));
        if (i % COMMAND_EVERY == 0) {
            assert_string_equal(ask_command(&asked, i % 3 ? NULL : test_format("--server=%s", server.url)), json);
        }
    }
    served_stop(server);

    const char *program = compiler_build(LANGUAGE_C99, folder, program_source, "-O2");
    assert_string_equal(assert_exit(run_program(program, test_write(folder, "queries", questions.data)), 0).out,
                        answers.data);
    const char *matches[] = {"none", "exact", "nearest_shape", "similar_gpu", "default"};
    for (size_t i = 0; i < COUNT_OF(matches); i++) {
        assert_contains(answers.data, matches[i]);
    }
    text_free(&questions);
    text_free(&answers);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_door_gives_the_same_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
