#include "api/export/submission/boards.h"

#include <string.h>
#include <strings.h>

#include "base/chars.h"
#include "kernels/model/shape.h"

enum {
    MAX_BOARD_DIMENSIONS = 2,
    MAX_BOARD_SHAPES = 16
};

typedef struct {
    const char *name;
    const char *family; /* The built-in one for it. */
    const char *dimensions[MAX_BOARD_DIMENSIONS];
    int64_t shapes[MAX_BOARD_SHAPES][MAX_BOARD_DIMENSIONS]; /* Those that it tests, then those that it times. */
    bool gives_scalar;
} known_board;

/* clang-format off */
static const known_board known_boards[] = {
    {"prefixsum_v2", "scan", {"n"},
     {{1023}, {1024}, {1025}, {2048}, {4096},
      {1 << 18}, {1 << 19}, {1 << 20}, {1 << 21}, {1 << 22}, {1 << 23}, {1 << 24}, {1 << 25}, {1 << 26}, {1 << 27},
      {1 << 28}}, false},
    {"vectorsum_v2", "sum", {"n"},
     {{1023}, {1024}, {1025}, {2048}, {4096},
      {1638400}, {3276800}, {6553600}, {13107200}, {26214400}, {52428800}}, true},
    {"grayscale_v2", "grayscale", {"height", "width"},
     {{128, 128}, {256, 256},
      {512, 512}, {1024, 1024}, {2048, 2048}, {4096, 4096}, {8192, 8192}, {16384, 16384}}, false},
    {"qr_v2", "qr", {"batch", "n"},
     {{16, 512}, {4, 1024}, {2, 2048}, {1, 4096},
      {20, 32}, {40, 176}, {40, 352}, {640, 512}, {60, 1024}, {8, 2048}, {2, 4096}}, false},
};
/* clang-format on */

static const struct {
    const char *name;
    gpu_model model;
} board_gpus[] = {
    {"H100", {"NVIDIA H100 80GB HBM3", 90, 132, 232448}},
    {"H200", {"NVIDIA H200", 90, 132, 232448}},
    {"B200", {"NVIDIA B200", 100, 148, 232448}},
    {"A100", {"NVIDIA A100-SXM4-80GB", 80, 108, 166912}},
    {"L4", {"NVIDIA L4", 89, 58, 101376}},
};

/* These go into comments that the board reads, so a line break would start code. */
static bool is_plain_name(const char *name, const char *punctuation) {
    const char *at = name;
    while (*at && (string_word_length(at) > 0 || strchr(punctuation, *at))) {
        at++;
    }
    return at > name && *at == '\0';
}

static bool find_gpu(const char *typed, const gpu_list *stored, board *result, error *err) {
    for (size_t i = 0; i < COUNT_OF(board_gpus); i++) {
        if (strcasecmp(typed, board_gpus[i].name) == 0 || strcasecmp(typed, board_gpus[i].model.name) == 0) {
            result->gpu_name = board_gpus[i].name;
            result->gpu = board_gpus[i].model;
            return true;
        }
    }

    const gpu_model *found = NULL;
    TRY(gpus_require(stored, typed, 0, &found, err) ||
        error_prefix(err, "--gpu is none of H100, H200, B200, A100 and L4"));
    result->gpu_name = is_plain_name(found->name, " -.") ? found->name : "GPU";
    result->gpu = *found;
    return true;
}

/* A built-in family keeps its shapes on a board of another name, such as a later round. */
static bool find_known(const char *name, const family *family, const known_board **result, error *err) {
    for (const known_board *known = known_boards; known < known_boards + COUNT_OF(known_boards); known++) {
        bool is_its_family = !family->origin && string_equal(known->family, family->name);
        if (string_equal(known->name, name)) {
            *result = known;
            return family->origin || is_its_family ||
                   error_set(err, ERROR_USAGE, "the built-in family for %s is %s, not %s", name, known->family,
                             family->name);
        }
        *result = is_its_family ? known : *result;
    }
    return true;
}

/* The board's sizes go to the dimensions of the same names, or else in order to those that have no default. */
static bool place_dimensions(const known_board *known, const family *family, size_t *places, error *err) {
    size_t count = known->dimensions[1] ? 2 : 1;
    size_t named = 0;
    for (size_t i = 0; i < count; i++) {
        int position = family_find_dimension(family, known->dimensions[i]);
        named += position >= 0;
        places[i] = (size_t)position;
    }
    if (named == count) {
        return true;
    }

    size_t required = 0;
    for (size_t i = 0; i < family->dimension_count; i++) {
        if (!family->dimensions[i].has_default && required++ < count) {
            places[required - 1] = i;
        }
    }
    return required == count ||
           error_set(err, ERROR_USAGE, "the shapes of %s have %s%s%s, which %s lacks; give each shape with --shape",
                     known->name, known->dimensions[0], count > 1 ? " and " : "", count > 1 ? known->dimensions[1] : "",
                     family->name);
}

static bool add_shape(board *board, const shape *added, error *err) {
    for (size_t i = 0; i < board->shapes.count; i++) {
        if (shape_equal(&board->shapes.items[i], added)) {
            return true;
        }
    }
    return array_push(&board->shapes, *added, err);
}

static bool add_known_shape(const int64_t *sizes, const size_t *places, const family *family, board *board,
                            error *err) {
    shape_builder builder = {.family = family};
    for (size_t i = 0; i < MAX_BOARD_DIMENSIONS && sizes[i] > 0; i++) {
        char digits[24];
        snprintf(digits, sizeof digits, "%lld", (long long)sizes[i]);
        TRY(shape_builder_set(&builder, family->dimensions[places[i]].name, digits, err));
    }
    shape built;
    return shape_builder_finish(&builder, &built, err) && add_shape(board, &built, err);
}

static bool add_known_shapes(const known_board *known, const family *family, board *board, error *err) {
    size_t places[MAX_BOARD_DIMENSIONS] = {0};
    TRY(place_dimensions(known, family, places, err));
    for (size_t i = 0; i < MAX_BOARD_SHAPES && known->shapes[i][0] > 0; i++) {
        TRY(add_known_shape(known->shapes[i], places, family, board, err) || error_prefix(err, "%s", known->name));
    }
    return true;
}

bool board_find(const export_request *request, const family *family, const gpu_list *stored, board *result,
                error *err) {
    *result = (board){.name = request->leaderboard};
    if (!is_plain_name(result->name, "-.")) {
        return error_set(err, ERROR_USAGE, "a leaderboard's name has only letters, digits and _ - .");
    }
    const known_board *known = NULL;
    TRY(find_known(result->name, family, &known, err));
    TRY(find_gpu(request->gpu_count > 0 ? request->gpus[0] : board_gpus[0].name, stored, result, err));
    result->gives_scalar = known && known->gives_scalar;

    for (size_t i = 0; i < request->shape_count; i++) {
        shape typed;
        TRY(shape_parse(family, request->shapes[i], &typed, err) && add_shape(result, &typed, err));
    }
    if (request->shape_count == 0 && known) {
        return add_known_shapes(known, family, result, err);
    }
    for (size_t i = 0; request->shape_count == 0 && i < family->shape_count; i++) {
        TRY(add_shape(result, &family->shapes[i], err));
    }
    if (result->shapes.count > 0) {
        return true;
    }

    shape defaults;
    return shape_builder_finish(&(shape_builder){.family = family}, &defaults, err)
               ? add_shape(result, &defaults, err)
               : error_set(err, ERROR_USAGE, "%s lists no shapes; give those of %s with --shape", family->name,
                           result->name);
}
