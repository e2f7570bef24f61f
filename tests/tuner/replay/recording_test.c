#include "tuner/replay/recording.h"

#include "base/files.h"
#include "tests/support/testing.h"

static const char plain[] = "BLOCK,LOADS,SCALE,time_ms\n"
                            "128,plain,0.5,2.5\n"
                            "64,plain,2,\n"
                            "64,cached,0.5,1.25\n";

static recording *load(const char *content) {
    error err;
    recording *result = recording_load(test_write(test_folder(), "space.csv", content), &err);
    assert_ok(result, err);
    return result;
}

/* "BLOCK=64 LOADS=cached SCALE=0.5 1.25; ..." */
static const char *describe(const recording *recording, const history *rows) {
    text out = {0};
    for (size_t i = 0; i < rows->entries.count; i++) {
        for (size_t p = 0; p < recording->parameter_count; p++) {
            text_printf(&out, "%s=", recording->parameters[p].name);
            value_format(recording->parameters[p].values[rows->entries.items[i].config.index[p]], &out);
            text_append(&out, " ");
        }
        text_printf(&out, "%g; ", rows->entries.items[i].time);
    }
    const char *result = test_format("%s", text_string(&out));
    text_free(&out);
    return result;
}

static void reads_a_space_however_it_was_saved(void **state) {
    (void)state;
    const char *const spellings[] = {
        plain,
        "BLOCK,LOADS,SCALE,time_ms\n64,cached,0.5,1.25\n128,plain,0.5,2.5\n64,plain,2,",
        "\xEF\xBB\xBF"
        "BLOCK,LOADS,SCALE,time_ms\r\n128,plain,0.5,2.5\r\n64,plain,2,\r\n64,cached,0.5,1.25\r\n",
        "BLOCK\tLOADS\tSCALE\ttime_ms\r128\tplain\t0.5\t2.5\r64\tplain\t2\t\r64\tcached\t0.5\t1.25\r",
        "BLOCK;LOADS;SCALE;time_ms\n128;plain;0,5;2,5\n64;plain;2;\n64;cached;0,5;1,25\n",
        "A title\n\n# a \"comment\nTime_MS , BLOCK,\"LOADS\",SCALE,,\n2.5, 128.0 ,\"plain\",.5\n,,,\n,64,plain,2\n"
        "125e-2,64,cached,0.50,,\n\n",
        ",BLOCK,LOADS,SCALE,time_ms\n0,128,plain,0.5,2.5\n1,64,plain,2,NaN\n2,64,cached,0.5,1.25\n",
    };

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        recording *recording = load(spellings[i]);
        assert_string_equal(describe(recording, &recording->rows), "BLOCK=64 LOADS=cached SCALE=0.5 1.25; "
                                                                   "BLOCK=64 LOADS=plain SCALE=2.0 inf; "
                                                                   "BLOCK=128 LOADS=plain SCALE=0.5 2.5; ");
        assert_int_equal(space_size(recording->space), 3);
        assert_true(recording->best_time == 1.25);
        recording_free(recording);
    }
}

static void undoes_quotes(void **state) {
    (void)state;
    recording *recording = load("TYPE,time_ms\n\"pair<int, \"\"x\"\">\",1\n");
    assert_string_equal(recording->parameters[0].values[0].string, "pair<int, \"x\">");
    recording_free(recording);
}

static void names_the_line_and_the_cause(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"", "space.csv:1: expected a header"},
        {"A,time\n1,2\n", "space.csv:1: expected a header"},
        {"time_ms\n2\n", "space.csv:1: no parameter"},
        {"A,a,time_ms\n", "space.csv:1: two columns are named \"a\""},
        {"A,time_ms\n", "space.csv: no row follows"},
        {"A,time_ms\n1,\n", "space.csv: no row has a time"},
        {"A,time_ms\n1,2\n\n2,fast\n", "space.csv:4: time_ms is \"fast\""},
        {"A,time_ms\r\n1,0\r\n", "space.csv:2: time_ms is \"0\""},
        {"A,time_ms\n1,\"1,250\"\n", "space.csv:2: time_ms is \"1,250\""},
        {"A,time_ms\n1,2,3\n", "space.csv:2: expected 2 fields, as in the header, but found 3"},
        {"A,B,time_ms\n1,2,3\n1,2.5\n", "space.csv:3: expected 3 fields, as in the header, but found 2"},
        {"A,B,time_ms\n1,,3\n", "space.csv:2: B has no value"},
        {"A,time_ms\n1,2\n2,2\n1.0,3\n", "space.csv:4: this configuration is on line 2 too"},
        {"A,time_ms\n1,2\n2,2\nTotal,4\n", "space.csv:4: A mixes numbers and words: compare \"Total\" with line 2"},
        {"A,time_ms\n\"x\ny\",2\n\"z,3\n", "space.csv:4: a quote is never closed"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        error err;
        assert_null(recording_load(test_write(test_folder(), "space.csv", cases[i][0]), &err));
        assert_contains(err.message, cases[i][1]);
        assert_int_equal(err.code, ERROR_INVALID);
    }
}

static void refuses_utf16(void **state) {
    (void)state;
    error err;
    const char *path = test_format("%s/wide.csv", test_folder());
    assert_ok(file_replace(path, "\xFF\xFEt\0i\0", 6, &err), err);
    assert_null(recording_load(path, &err));
    assert_contains(err.message, "save it as CSV in UTF-8");
}

static void translates_by_name_and_value(void **state) {
    (void)state;
    error err;
    recording *target = load(plain);
    recording *other = load("scale,BLOCK,LOADS,time_ms\n2,32,plain,5\n2,64,plain,6\n2,128,plain,7\n");
    history rows = {0};
    assert_ok(recording_translate(other, target, &rows, &err), err);
    assert_string_equal(describe(target, &rows), "BLOCK=64 LOADS=plain SCALE=2.0 6; ");
    history_free(&rows);
    recording_free(other);

    const char *const strangers[][2] = {
        {"BLOCK,LOADS,time_ms\n64,plain,1\n", "has no column \"SCALE\""},
        {"BLOCK,LOADS,SCALE,MORE,time_ms\n64,plain,2,1,1\n", "has no column \"MORE\""},
        {"BLOCK,LOADS,SCALE,time_ms\nwide,1,2,1\n", "no configuration in common"},
    };
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        other = load(strangers[i][0]);
        assert_false(recording_translate(other, target, &(history){0}, &err));
        assert_contains(err.message, strangers[i][1]);
        recording_free(other);
    }
    recording_free(target);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_space_however_it_was_saved), cmocka_unit_test(undoes_quotes),
        cmocka_unit_test(names_the_line_and_the_cause),       cmocka_unit_test(refuses_utf16),
        cmocka_unit_test(translates_by_name_and_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
