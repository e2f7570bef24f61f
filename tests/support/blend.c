#include "tests/support/blend.h"

#include <stdlib.h>
#include <string.h>

static const char *or_else(const char *given, const char *usual) {
    return given ? given : usual;
}

static const char *launch(const char *type, const char *flaw, const char *spare, const char *state) {
    return test_format(
        "[{`kernel`: `blend<%s>`, `grid`: `cdiv(n, 128)`, `block`: 128, `shared`: `shared`, `args`: [`x`,"
        " `w`, `y`, `%s`, `%s`, {`i64`: `n`},"
        " {`i32`: `sum(i for i in range(len(flaws)) if flaws[i] == %s)`}, {`f32`: `scale`}]}]",
        type, spare, state, flaw);
}

const char *write_blend(blend blend) {
    const char *type = or_else(blend.type, "float");
    const char *element = blend.type ? "i32" : "f32";
    const char *fill = blend.type ? "{`integers`: [1, 99]}" : "{`uniform`: [0.5, 2]}";
    const char *manifest = test_format(
        "{`format`: 1, `name`: `blend`, `source`: `subtle.cu`, `shape`: {`n`: {`max`: 100000}}, `shapes`: [{`n`: "
        "1000}],"
        " `parameters`: {`FLAW`: [`none`, `%s`]}, `scalars`: {`scale`: 1.0},"
        " `define`: {`shared`: %d, `flaws`: `['none', 'reads_past', 'reads_before', 'reads_far', 'reads_scratch',"
        "   'reads_output', 'reads_shared', 'keeps_peak', 'keeps_first', 'wrong_weight', 'rarely_wrong', 'drops_tail',"
        "   'wrong_when_large', 'wrong_when_small', 'needs_alignment', 'needs_alignment_when_round',"
        "   'rounds_otherwise', 'doubles', 'off_by_one', 'nan_at_77', 'skips_77', 'writes_past_when_ragged',"
        "   'reads_past_when_ragged']`},"
        " `buffers`: {`x`: {`type`: `%s`, `count`: `n`, `role`: `input`, `fill`: %s},"
        "   `w`: {`type`: `%s`, `count`: 64, `role`: `input`, `fill`: %s},"
        "   `y`: {`type`: `%s`, `count`: `n`, `role`: `output`%s}, `spare`: {`type`: `%s`, `count`: 1, `role`: "
        "`scratch`},"
        "   `state`: {`type`: `f32`, `count`: 2, `role`: `scratch`, `zeroed`: true},"
        "   `unused`: {`type`: `f32`, `count`: 2, `role`: `check`}},"
        " `steps`: %s, `reference`: %s}",
        blend.flaw, string_equal(blend.flaw, "reads_shared") ? 8192 : 0, element, fill, element,
        or_else(blend.w_fill, fill), element, or_else(blend.y_members, ""), element,
        launch(type, "FLAW", "spare", "state"),
        launch(type, test_format("'%s'", or_else(blend.reference_flaw, "none")), "unused", "unused"));
    return write_family(change_manifest(manifest, test_format("{%s}", or_else(blend.changes, ""))));
}

const json_t *tune_first(const char *folder, int status) {
    static json_t *kept;
    json_t *answer = process_json(
        assert_exit(run_tuner("tune", folder, "--strategy", "exhaustive", "--no-profile", "--json"), status));
    kept = kept ? kept : json_array();
    json_array_append_new(kept, answer);
    return json_array_get(json_object_get(answer, "results"), 0);
}

const json_t *remark_of(const json_t *result, const char *kind) {
    size_t i = 0;
    const json_t *remark = NULL;
    json_array_foreach(json_object_get(result, "remarks"), i, remark) {
        if (string_equal(member_text(remark, "kind"), kind)) {
            return remark;
        }
    }
    return NULL;
}

const char *member_text(const json_t *object, const char *path) {
    for (char *rest = test_format("%s", path); rest;) {
        object = json_object_get(object, strsep(&rest, "."));
    }
    if (!object || json_is_string(object)) {
        return or_else(json_string_value(object), "");
    }
    char *dumped = json_dumps(object, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(6));
    const char *copy = test_format("%s", dumped);
    free(dumped);
    return copy;
}
