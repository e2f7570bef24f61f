#include "api/export/header/header.h"

#include <string.h>

#include "api/export/header/family_code.h"
#include "base/embedded.h"

extern const embedded_file export_parts[];

/* The part that it includes, if any, stands above it already. */
static void append_part(const char *path, text *out) {
    const char *source = embedded_find(export_parts, path)->data;
    const char *include = strstr(source, "\n#include \"");
    const char *rest = include ? strchr(include + 1, '\n') + 1 : "";
    text_printf(out, "\n%.*s%s", (int)(include ? (size_t)(include - source) : strlen(source)), source, rest);
}

void header_append_rule(text *out) {
    append_part("db/lookup/estimate.h", out);
    append_part("db/lookup/table.h", out);
    append_part("db/lookup/search.h", out);
    append_part("db/lookup/rule.h", out);
}

bool header_append_over(const family_index *const *families, size_t count, l2_state l2, interconnect link, text *out,
                        error *err) {
    header_body body = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = family_code_append(family_index_ranking(families[i], l2, link), &body, err);
    }

    digest guard = digest_of(text_string(&body.code), body.code.length);
    text_printf(out,
                "/* Tuned configurations, measured with a %s L2 cache. Written by `tuner export`; do not edit. */\n"
                "#ifndef TUNER_EXPORT_%s\n#define TUNER_EXPORT_%s\n",
                l2_state_names[l2], guard.hex, guard.hex);
    header_append_rule(out);
    if (body.needs_arithmetic || body.checks_launches) {
        append_part("kernels/expr/arithmetic.h", out);
    }
    if (body.checks_launches) {
        append_part("db/lookup/launch_limits.h", out);
        append_part("header/launch_values.h", out);
    }
    text_printf(out, "%s\n#endif\n", text_string(&body.code));

    map_free(&body.defined);
    text_free(&body.code);
    return ok && text_check(out, err);
}

bool header_append(const family_index *const *families, size_t count, l2_state l2, text *out, error *err) {
    return header_append_over(families, count, l2, INTERCONNECT_NONE, out, err);
}
