#include "tuner/cli/reporting.h"

#include <stdio.h>

#include "base/files.h"
#include "db/store/location.h"
#include "tuner/nightly/rendering.h"

bool reporting_check(const arguments *arguments, error *err) {
    bool ok = !(argument_given(arguments, "json") && argument_given(arguments, "markdown")) ||
              error_set(err, ERROR_USAGE, "give either --json or --markdown; --output writes further formats");
    for (size_t i = 0; ok && i < argument_count(arguments, "output"); i++) {
        const char *path = argument_at(arguments, "output", i);
        ok = path[0] && !folder_exists(path)
                 ? location_create_folder(path, err)
                 : error_set(err, ERROR_USAGE, "--output needs a file's name, not \"%s\"", path);
    }
    return ok;
}

bool reporting_show(const arguments *arguments, const nightly_report *report, error *err) {
    report_format shown = argument_given(arguments, "json")       ? REPORT_JSON
                          : argument_given(arguments, "markdown") ? REPORT_MARKDOWN
                                                                  : REPORT_TEXT;
    text content = {0};
    report_render(report, shown, &content);
    bool printed = text_write(&content, stdout, "the report", err);
    text_free(&content);
    TRY(printed);

    for (size_t i = 0; i < argument_count(arguments, "output"); i++) {
        TRY(report_write(report, argument_at(arguments, "output", i), err));
    }
    return true;
}
