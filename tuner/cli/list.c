#include <stdio.h>

#include "kernels/manifest/catalog.h"
#include "kernels/model/shape.h"
#include "tuner/cli/command.h"

static json_t *family_to_json(const family *family) {
    json_t *dimensions = json_array();
    for (size_t i = 0; i < family->dimension_count; i++) {
        json_array_append_new(dimensions, json_string(family->dimensions[i].name));
    }
    json_t *parameters = json_array();
    for (size_t i = 0; i < family->parameter_count; i++) {
        json_array_append_new(parameters, json_string(family->parameters[i].name));
    }
    json_t *shapes = json_array();
    for (size_t i = 0; i < family->shape_count; i++) {
        json_array_append_new(shapes, shape_to_json(family, &family->shapes[i]));
    }
    return json_pack("{ss ss so so so}", "name", family->name, "description", family->description, "dimensions",
                     dimensions, "parameters", parameters, "shapes", shapes);
}

static void print_family(const family *family) {
    printf("%-12s %s\n%-12s shape:", family->name, family->description, "");
    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        printf("%s %s", i > 0 ? "," : "", dimension->name);
        for (size_t j = 0; j < dimension->choice_count; j++) {
            printf("%c%s", j == 0 ? '=' : '|', dimension->choices[j]);
        }
    }
    printf("\n%-12s tunes:", "");
    for (size_t i = 0; i < family->parameter_count; i++) {
        printf("%s %s", i > 0 ? "," : "", family->parameters[i].name);
    }
    putchar('\n');
}

static bool run(const arguments *arguments, error *err) {
    catalog known;
    if (!catalog_list(&known, err)) {
        return false;
    }

    bool as_json = argument_given(arguments, "json");
    json_t *families = as_json ? json_array() : NULL;
    for (size_t i = 0; i < known.count; i++) {
        family *loaded = catalog_load(known.names[i], err);
        if (!loaded) {
            fprintf(stderr, "warning: %s\n", err->message);
        } else if (as_json) {
            json_array_append_new(families, family_to_json(loaded));
        } else {
            print_family(loaded);
        }
        family_free(loaded);
    }
    catalog_free(&known);
    return !as_json || command_print_json(json_pack("{so}", "families", families), err);
}

const command list_command = {
    .name = "list",
    .summary = "List the known families",
    .options = (const option[]){OPTION_JSON, {0}},
    .run = run,
};
