#include "tuner/cli/winner_options.h"

#include "base/chars.h"
#include "tuner/workers/devices.h"

static bool read_family_name(const arguments *arguments, winner_options *result, error *err) {
    arena arena = {0};
    const char *name = stored_family_name(argument_value(arguments, NULL), &arena, err);
    bool ok = name && (string_copy(result->family_name, sizeof result->family_name, name) ||
                       error_set(err, ERROR_NOT_FOUND, "there is no family \"%s\"", name));
    arena_free(&arena);
    return ok;
}

bool winner_options_read(const arguments *arguments, winner_options *result, error *err) {
    int64_t sm_count = 0;
    TRY(argument_integer(arguments, "sm-count", 1, INT16_MAX, &sm_count, err));
    *result = (winner_options){.arguments = arguments};
    result->selector = (winner_selector){
        .shape = argument_value(arguments, "shape"),
        .gpu = argument_value(arguments, "gpu"),
        .sm_count = (int)sm_count,
        .l2 = argument_given(arguments, "warm") ? L2_WARM : L2_COLD,
    };

    TRY(selector_parse_link(argument_value(arguments, "interconnect"), &result->selector.link, err));
    TRY(remote_replaces_database(arguments, err));
    TRY(remote_from_arguments(arguments, &result->token, &result->server, err));
    return !result->server.url || read_family_name(arguments, result, err);
}

json_t *winner_options_ask(const arguments *arguments, winner_request *ask, const void *context, error *err) {
    winner_options options;
    TRY_OR(winner_options_read(arguments, &options, err), return NULL);
    json_t *answer = ask(&options, context, err);

    device_list local;
    error no_gpu;
    if (answer || options.selector.gpu || !string_equal(err->field, "gpu") || !devices_list(&local, &no_gpu)) {
        return answer;
    }
    options.selector.gpu = local.cards[0].gpu.name;
    options.selector.whole_name = true;
    options.selector.sm_count = local.cards[0].gpu.sm_count;
    return ask(&options, context, err);
}
