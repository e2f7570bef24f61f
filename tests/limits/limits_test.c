/* The limits of docs/limits.md, through the real binary, with its memory and processor time capped. */
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/support/process.h"

#define HEAD "{`format`: 1, `name`: `f`, `source`: `k.cu`, "
#define OUTPUT "{`type`: `u8`, `count`: 1, `role`: `output`, `expected`: {`constant`: 0}}"
#define PLAN HEAD "`buffers`: {`y`: " OUTPUT "}, `steps`: ["
#define LAUNCH "`kernel`: `k`, `grid`: 1, `block`: 1"
#define WISDOM_HEAD "{`tunable_parameters`: [], `key`: `k`"
#define WISDOM_RECORD "{`config`: [], `problem_size`: 1, `time`: 1}\n"
#define EXPORT_HEAD "{`type`: `tuner`, `format`: 1"
#define LENGTH(literal) ((int64_t)sizeof(literal) - 1)

/* A file for any count: `piece` and `closing` are repeated that often. In each part, # is the count or the turn. */
typedef struct {
    const char *before;
    const char *piece;
    const char *closing;
    const char *after;
} pattern;

typedef struct {
    pattern file;
    int64_t most;
    const char *refusal;
} limit;

static void append_part(text *out, const char *part, int64_t number) {
    for (const char *at = part ? part : ""; *at; at++) {
        if (*at == '#') {
            text_printf(out, "%lld", (long long)number);
        } else {
            text_append_bytes(out, at, 1);
        }
    }
}

static const char *write_file(const char *folder, const pattern *file, int64_t count) {
    text content = {0};
    append_part(&content, file->before, count);
    for (int64_t i = 0; file->piece && i < count; i++) {
        append_part(&content, file->piece, i);
    }
    for (int64_t i = 0; file->closing && i < count; i++) {
        append_part(&content, file->closing, i);
    }
    append_part(&content, file->after, count);

    const char *path = test_write(folder, "file", test_json(text_string(&content)));
    text_free(&content);
    return path;
}

static const char *new_folder(void) {
    const char *folder = test_folder();
    test_write(folder, "k.cu", "");
    return folder;
}

/* Of zeros, which take no room on the disk. */
static const char *write_zeros(const char *folder, const char *name, off_t size) {
    const char *path = test_write(folder, name, "");
    assert_int_equal(truncate(path, size), 0);
    return path;
}

/* With 512 MiB and 20 s. ASan reserves terabytes and is slower, so under it only runaway time is caught. */
static process_result run_capped(const char *command, const char *path) {
    const char *caps = sanitizer_runtime()[0] ? "-t 120" : "-t 20 -v 524288";
    return run_program("bash", "-c", test_format("ulimit %s && exec \"$0\" %s \"$1\"", caps, command), TUNER_BINARY,
                       path);
}

static void assert_refused(const char *command, const char *path, const char *refusal) {
    process_result result = run_capped(command, path);
    assert_contains(result.err, refusal);
    assert_exit(result, 1);
}

static void assert_limits(const char *command, const limit *limits, size_t count) {
    for (const limit *row = limits; row < limits + count; row++) {
        const char *folder = new_folder();
        assert_refused(command, write_file(folder, &row->file, row->most + 1), row->refusal);
        assert_exit(run_capped(command, write_file(folder, &row->file, row->most)), 0);
    }
}

static void a_manifest_may_reach_each_limit_but_not_pass_it(void **state) {
    (void)state;
    static const limit limits[] = {
        {{HEAD, " ", .after = "}"}, (1 << 20) - LENGTH(HEAD "}"), "larger than the limit of 1048576 bytes"},
        {{"{`format`: 1, `name`: `", "a", .after = "`}"}, 63, "use up to 63 letters"},
        {{HEAD "`shape`: {", "`d#`: {`default`: 1},", .after = "}}"}, 16, "at most 16 dimensions"},
        {{HEAD "`shape`: {`d`: {`default`: `0`, `choices`: [", "`#`,", .after = "]}}}"}, 1024, "1 to 1024 choices"},
        {{HEAD "`parameters`: {", "`p#`: [1],", .after = "}}"}, 64, "at most 64 parameters"},
        {{.before = HEAD "`parameters`: {`p`: `range(#)`}}"}, 65535, "p must have 1 to 65535 values"},
        {{HEAD "`scalars`: {", "`s#`: 1,", .after = "}}"}, 16, "at most 16 scalars"},
        {{HEAD "`buffers`: {", "`b#`: " OUTPUT ",", .after = "}}"}, 64, "at most 64 buffers"},
        {{HEAD "`cases`: [", "{`name`: `#`},", .after = "]}"}, 32, "1 to 32 cases"},
        {{HEAD "`include`: [", "`#`,", .after = "]}"}, 64, "at most 64 folders"},
        {{.before = HEAD "`ranks`: {}, `shape`: {`world`: {`max`: #, `default`: 1}}}"}, 64, "{\"max\": 64} or less"},
        {{HEAD "`define`: {", "`d#`: 1,", .after = "}}"}, 1024 - 3, "more than 1024 names"},
        {{HEAD "`constraints`: [", "`sm_count > -#`,", .after = "]}"}, 4096, "more than 4096 parts"},
    };
    assert_limits("space --count", limits, COUNT_OF(limits));
}

static void an_expression_may_reach_each_limit_but_not_pass_it(void **state) {
    (void)state;
    static const limit limits[] = {
        {{HEAD "`constraints`: [`", " ", .after = "1`]}"}, 65535, "more than 65536 bytes"},
        {{HEAD "`constraints`: [`'", "a", .after = "'`]}"}, 255, "a string has more than 255 bytes"},
        {{HEAD "`constraints`: [`", "[", "]", "`]}"}, 200, "nested more than 200 deep"},
        {{HEAD "`constraints`: [`sm_count", " + 1", .after = "`]}"}, 200, "nested more than 200 deep"},
        {{.before = HEAD "`constraints`: [`range(#)`]}"}, 1 << 20, "a list has more than 1048576 items"},
        {{.before = HEAD "`constraints`: [`sum(sum(range(2**16)) for i in range(#))`]}"},
         113,
         "more than 67108864 operations"},
    };
    assert_limits("space --count", limits, COUNT_OF(limits));
}

static void a_plan_may_reach_each_limit_but_not_pass_it(void **state) {
    (void)state;
    static const limit limits[] = {
        {{.before = PLAN "{`for`: `k`, `in`: `range(#)`, `steps`: [{`memset`: `y`}]}]}"},
         65536,
         "more than 65536 steps"},
        {{PLAN, "{`steps`: [", "]}", "]}"}, 32, "steps are nested more than 32 deep"},
        {{PLAN, "{`for`: `k#`, `in`: `[1]`, `steps`: [", "]}", "]}"}, 24, "loops are nested more than 24 deep"},
        {{PLAN, "{`memset`: `y`, `id`: `#`},", .after = "]}"}, 64, "at most 64 different ids"},
        {{PLAN "{`memset`: `y`, `id`: `a`, `after`: [", "`a`,", .after = "]}]}"}, 8, "after at most 8 others"},
        {{PLAN "{" LAUNCH ", `args`: [", "`y`,", .after = "]}]}"}, 64, "at most 64 arguments"},
        {{PLAN "{" LAUNCH ", `constants`: {", "`c#`: `y`,", .after = "}}]}"}, 16, "at most 16 constants"},
        {{PLAN, "{`kernel`: `k#`, `grid`: 1, `block`: 1},", .after = "]}"}, 1024, "more than 1024 different kernels"},
        {{PLAN "{`grid`: 1, `block`: 1, `kernel`: `", "k", .after = "`}]}"}, 1024, "name has more than 1024 bytes"},
        {{.before = HEAD "`steps`: [{`memset`: `y`}], `reference`: `default`,"
                         " `buffers`: {`y`: {`type`: `u8`, `count`: #, `role`: `output`}}}"},
         INT64_C(1) << 44,
         "the buffer y: it would be larger than the limit of 16 TiB"},
    };
    assert_limits("render", limits, COUNT_OF(limits));
}

static void an_import_may_reach_each_limit_but_not_pass_it(void **state) {
    (void)state;
    static const limit limits[] = {
        {{EXPORT_HEAD, " ", .after = "}\n{`type`: `end`}"},
         (4 << 20) - LENGTH(EXPORT_HEAD "}"),
         "file:1: the line is longer than the limit of 4194304 bytes"},
        {{WISDOM_HEAD, " ", .after = "}\n" WISDOM_RECORD},
         (4 << 20) - LENGTH(WISDOM_HEAD "}"),
         "line 1: the line is longer than the limit of 4194304 bytes"},
        {{"{`results`: [], `x`: ", "[", "]", "}"}, 2047, "file:1: the JSON is nested more than 2048 deep"},
        {{.piece = "{`tunable_parameters`: [], `key`: `k#`}\n" WISDOM_RECORD}, 1000, "more than 1000 kernels"},
    };
    assert_limits("import --gpu Card", limits, COUNT_OF(limits));

    static const pattern document_on_one_line = {"{`results`: []", " ", .after = "}\n"};
    assert_exit(run_capped("import --gpu Card", write_file(new_folder(), &document_on_one_line, 5 << 20)), 0);
}

/* Each part is within its limits, and their product would take hours or gigabytes. */
static void costs_do_not_multiply(void **state) {
    (void)state;
    static const limit products[] = {
        {{HEAD "`constraints`: [", "`sum(range(2**20 - #))`,", .after = "]}"}, 4000, "more than 67108864 operations"},
        {{HEAD "`constraints`: [", "`range(1000)`,", .after = "]}"}, 50000, "the family takes more than the limit"},
        {{HEAD "`parameters`: {", "`p#`: `[len([0] * 2**20) + i for i in range(6)]`,", .after = "}}"},
         64,
         "the family takes more than the limit of 256 MiB"},
        {{HEAD "`shape`: {`n`: {}}, `shapes`: [", "{`n`: `sum(range(2**20))`},", .after = "]}"},
         20000,
         "n must be a whole number"},
        {{PLAN, "{`for`: `k#`, `in`: `range(2**20)`, `steps`: [", "]}", "]}"}, 24, "more than 67108864 operations"},
        {{PLAN "{`for`: `k`, `in`: `range(2**20)`, `steps`: [", "{`steps`: []},", .after = "]}]}"},
         20000,
         "more than 67108864 operations"},
        {{PLAN "{`for`: `k`, `in`: `range(2**16)`, `steps`: [{" LAUNCH ", `args`: [", "`y`,", .after = "]}]}]}"},
         64,
         "the plan takes more than the limit of 128 MiB"},
        {{HEAD, "/* ", .after = "}"}, 300000, "file:1: "},
    };
    for (const limit *row = products; row < products + COUNT_OF(products); row++) {
        assert_refused("render", write_file(new_folder(), &row->file, row->most), row->refusal);
    }

    static const pattern slow_space = {.before = HEAD "`parameters`: {`a`: `range(#)`, `b`: `range(#)`},"
                                                      " `constraints`: [`sum(range(2**16 + a + b))`]}"};
    assert_refused("space --count", write_file(new_folder(), &slow_space, 1000), "too large to count");
}

/* Folding makes each definition a constant, so no expression here is deep. */
static void definitions_cannot_nest_a_list_without_end(void **state) {
    (void)state;
    const char *definitions = "`d1`: `[]`";
    for (int i = 2; i <= 201; i++) {
        definitions = test_format("%s, `d%d`: `[d%d] * 1 + []`", definitions, i, i - 1);
    }
    const limit nesting = {{.before = test_format(HEAD "`define`: {%s}, `constraints`: [`d# == d#`]}", definitions)},
                           200,
                           "a list is nested more than 200 deep"};
    assert_limits("space --count", &nesting, 1);
}

static void checking_stops_at_a_hundred_mistakes(void **state) {
    (void)state;
    static const pattern mistakes = {PLAN, "1,", .after = "]}"};
    assert_refused("check", write_file(new_folder(), &mistakes, 100000), "100 mistakes in the manifest");
}

static void a_t1_file_has_only_so_many_arguments(void **state) {
    (void)state;
    static const limit arguments = {
        {"{`ConfigurationSpace`: {`TuningParameters`: []}, `KernelSpecification`: {`KernelName`: `k`,"
         " `KernelFile`: `k.cu`, `ProblemSize`: 1, `Arguments`: [",
         "{`Type`: `int`, `MemoryType`: `Local`},", .after = "{`Type`: `int`, `MemoryType`: `Vector`, `Size`: 1}]}}"},
        128 - 1,
        "at most 128 items"};
    assert_limits("render", &arguments, 1);
}

static void sources_are_bounded(void **state) {
    (void)state;
    const char *folder = new_folder();
    const char *manifest = test_write(folder, "family.json", test_json(PLAN "{" LAUNCH "}]}"));
    static const char generate[] = "cd \"$0\" && touch $(seq $1) && seq -f '#include \"%g\"' $1 > k.cu";
    assert_exit(run_program("bash", "-c", generate, folder, "4096"), 0);
    assert_exit(run_capped("render", manifest), 0);
    assert_exit(run_program("bash", "-c", generate, folder, "4097"), 0);
    assert_refused("render", manifest, "k.cu includes more than 4096 files");

    assert_exit(run_program("bash", "-c", "yes '// A comment.' | head -c 16M > \"$0\"/k.cu", folder), 0);
    assert_exit(run_capped("render", manifest), 0);
    write_zeros(folder, "k.cu", (16 << 20) + 1);
    assert_refused("render", manifest, "k.cu is larger than the limit of 16777216 bytes");
}

static void a_data_file_is_hashed_without_being_held(void **state) {
    (void)state;
    static const char format[] =
        HEAD "`buffers`: {`x`: {`type`: `u8`, `count`: `2**29`, `role`: `input`, `fill`: {`file`: `%s`}}}}";
    const char *folder = new_folder();
    write_zeros(folder, "x.bin", 1 << 29);
    assert_exit(run_capped("space --count", test_write(folder, "a", test_json(test_format(format, "x.bin")))), 0);
    assert_refused("space --count", test_write(folder, "b", test_json(test_format(format, "/dev/zero"))),
                   "/dev/zero is not a regular file");
}

static void a_large_file_is_refused_unread(void **state) {
    (void)state;
    const char *folder = new_folder();
    assert_refused("import", write_zeros(folder, "results", INT64_C(1) << 31), "more than the limit of 2 GiB");
    assert_refused("replay --trials 1 --seeds 1", write_zeros(folder, "space.csv", (256 << 20) + 1),
                   "larger than the limit of 268435456 bytes");
    assert_refused("nightly", write_zeros(folder, "plan", (1 << 20) + 1), "larger than the limit of 1048576 bytes");
}

static void gzip_may_expand_only_so_far(void **state) {
    (void)state;
    static const char pack[] = "{ echo '{\"results\": []}'; yes '' ; } | head -c $1 | gzip > \"$0\"";
    const char *path = test_format("%s/results.gz", new_folder());
    assert_exit(run_program("bash", "-c", pack, path, "16777216"), 0);
    assert_exit(run_capped("import", path), 0);
    assert_exit(run_program("bash", "-c", pack, path, "16777217"), 0);
    assert_refused("import", path, "it expands more than 200 times");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_manifest_may_reach_each_limit_but_not_pass_it),
        cmocka_unit_test(an_expression_may_reach_each_limit_but_not_pass_it),
        cmocka_unit_test(a_plan_may_reach_each_limit_but_not_pass_it),
        cmocka_unit_test(an_import_may_reach_each_limit_but_not_pass_it),
        cmocka_unit_test(costs_do_not_multiply),
        cmocka_unit_test(definitions_cannot_nest_a_list_without_end),
        cmocka_unit_test(checking_stops_at_a_hundred_mistakes),
        cmocka_unit_test(a_t1_file_has_only_so_many_arguments),
        cmocka_unit_test(sources_are_bounded),
        cmocka_unit_test(a_data_file_is_hashed_without_being_held),
        cmocka_unit_test(a_large_file_is_refused_unread),
        cmocka_unit_test(gzip_may_expand_only_so_far),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
