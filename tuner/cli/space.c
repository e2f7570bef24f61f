#include "kernels/space/space.h"

#include <inttypes.h>
#include <stdio.h>

#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "tuner/cli/target.h"

enum {
    MAX_JSON_CONFIGS = 100000
};

static bool print_json(const problem *problem, const space *space, bool count_only, error *err) {
    uint64_t size = space_size(space);
    if (size > (count_only ? INT64_MAX : MAX_JSON_CONFIGS)) {
        return error_set(err, ERROR_LIMIT, "%" PRIu64 " configurations are too many for one JSON document", size);
    }

    json_t *configs = count_only ? NULL : json_array();
    for (uint64_t i = 0; configs && i < size; i++) {
        config chosen = space_at(space, i);
        json_array_append_new(configs, config_to_json(problem->family, &chosen));
    }
    return command_print_json(json_pack("{ss so ss sI so*}", "family", problem->family->name, "shape",
                                        shape_to_json(problem->family, &problem->shape), "arch", problem->gpu.name,
                                        "count", (json_int_t)size, "configs", configs),
                              err);
}

static bool print_lines(const family *family, const space *space, error *err) {
    text line = {0};
    for (uint64_t i = 0; i < space_size(space) && !ferror(stdout); i++) {
        config chosen = space_at(space, i);
        text_truncate(&line, 0);
        config_format(family, &chosen, &line);
        puts(text_string(&line));
    }
    bool ok = text_check(&line, err);
    text_free(&line);
    return ok;
}

static bool print_space(const arguments *arguments, const problem *problem, const space *space, error *err) {
    bool count_only = argument_given(arguments, "count");
    if (!space_is_indexed(space)) {
        return error_set(err, ERROR_LIMIT, "the space is too large to count or list; `tuner tune` samples it");
    }
    if (argument_given(arguments, "json")) {
        return print_json(problem, space, count_only, err);
    }
    if (count_only) {
        printf("%" PRIu64 "\n", space_size(space));
        return true;
    }
    return print_lines(problem->family, space, err);
}

static bool run(const arguments *arguments, error *err) {
    problem target;
    family *opened = target_open(arguments, &target, err);
    space *legal =
        opened ? (argument_given(arguments, "pruned") ? space_build_for_search : space_build)(&target, err) : NULL;
    bool ok = legal && print_space(arguments, &target, legal, err);
    space_free(legal);
    family_free(opened);
    return ok;
}

const command space_command = {
    .name = "space",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "List or count a family's legal configurations",
    .options = (const option[]){OPTION_SHAPE,
                                OPTION_ARCH,
                                {.name = "pruned", .help = "only those that `tuner tune` searches"},
                                {.name = "count", .help = "print only their number"},
                                OPTION_JSON,
                                {0}},
    .run = run,
};
