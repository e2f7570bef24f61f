#include "api/export/submission/export_submission.h"

#include <stdlib.h>
#include <string.h>

#include "api/export/submission/boards.h"
#include "api/export/submission/problem_data.h"
#include "api/export/submission/source_text.h"
#include "base/chars.h"
#include "base/embedded.h"
#include "db/lookup/answer.h"
#include "db/store/families.h"
#include "kernels/model/shape.h"

enum {
    MAX_BYTES = 1000000
};

extern const embedded_file submission_parts[];

/* Each may import those before it. */
static const char *const part_names[] = {"compiler", "launcher", "runner", "local"};

bool export_check_submission(const export_request *request, bool is_submission, error *err) {
    if (!is_submission) {
        return !request->leaderboard || error_set(err, ERROR_USAGE, "--leaderboard goes with --format submission");
    }
    TRY(!request->card.compute_capability || error_set(err, ERROR_USAGE, "a submission takes --gpu, not --cc"));
    return (request->leaderboard && request->family_count == 1 && request->gpu_count <= 1) ||
           error_set(err, ERROR_USAGE, "a submission needs --leaderboard and one --family, and takes one --gpu");
}

static bool imports_part(const char *line) {
    bool found = false;
    for (size_t i = 0; string_starts_with(line, "from ") && i < COUNT_OF(part_names); i++) {
        found |= string_starts_with(line + strlen("from "), part_names[i]);
    }
    return found;
}

static void append_part(const char *name, text *out) {
    char path[64];
    snprintf(path, sizeof path, "submission/parts/%s.py", name);
    text_append(out, "\n\n");
    for (const char *line = embedded_find(submission_parts, path)->data; *line;) {
        size_t length = strcspn(line, "\n") + 1;
        text_append_bytes(out, line, imports_part(line) ? 0 : length);
        line += length;
    }
}

static bool append_problem(const family_index *index, const board *board, const query *query, kernel_table *table,
                           text *out, error *err) {
    answer found;
    TRY(answer_find(index, query, &found, err));
    problem problem = {index->family, query->shape, board->gpu};
    return problem_data_append(&problem, &found.ranking->choices[found.choice], match_names[found.match], table, out,
                               err) ||
           shape_blame(index->family, &query->shape, err);
}

static bool append_data(const family_index *index, const board *board, l2_state l2, text *out, error *err) {
    const gpu_model *gpu = &board->gpu;
    text_printf(out, "\n\nBOARD = {\"gpu\":\"%s\",\"compute_capability\":%d,\"sm_count\":%d,\"gives_scalar\":%d}\n",
                board->gpu_name, gpu->compute_capability, gpu->sm_count, board->gives_scalar);

    kernel_table table = {0};
    query query = {.gpu = {gpu->name, gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit},
                   .whole_name = true,
                   .l2 = l2};
    bool ok = true;
    text_append(out, "\nPROBLEMS = [\n");
    for (size_t i = 0; ok && i < board->shapes.count && out->length <= MAX_BYTES; i++) {
        query.shape = board->shapes.items[i];
        ok = append_problem(index, board, &query, &table, out, err);
    }
    text_append(out, "]\n");
    kernel_table_append(&table, out);
    kernel_table_free(&table);
    return ok;
}

static bool check_rules(const text *file, error *err) {
    if (file->length > MAX_BYTES) {
        return error_set(err, ERROR_LIMIT,
                         "GPU MODE takes at most 1 MB, and this submission has more; name fewer shapes with --shape, "
                         "or include fewer files");
    }

    const char *word = strcasestr(file->data, REFUSED_WORD);
    if (!word) {
        return true;
    }
    while (string_word_length(word - 1) > 0) {
        word--;
    }
    return error_set(err, ERROR_INVALID,
                     "GPU MODE refuses a file with the word \"" REFUSED_WORD "\", which the name \"%.*s\" has",
                     (int)string_word_length(word), word);
}

static bool append_submission(const family_index *index, const board *board, l2_state l2, text *out, error *err) {
    text_printf(out,
                "#!POPCORN leaderboard %s\n#!POPCORN gpu %s\n\n"
                "# Tuned kernels of the family %s. Written by `tuner export`; do not edit.\n"
                "# Run this file to check and time each of its shapes.",
                board->name, board->gpu_name, index->family->name);
    for (size_t i = 0; i < COUNT_OF(part_names); i++) {
        append_part(part_names[i], out);
    }
    TRY(append_data(index, board, l2, out, err));
    text_append(out, "\nSUBMISSION = Submission(BOARD, FILES, STAND_INS, KERNELS, PROBLEMS)\n\n\n"
                     "def custom_kernel(data):\n    return SUBMISSION(data)\n\n\n"
                     "if __name__ == \"__main__\":\n    sys.exit(main(SUBMISSION))\n");
    return text_check(out, err) && check_rules(out, err);
}

bool export_write_submission(const export_selection *selection, FILE *out, error *err) {
    const export_request *request = selection->request;
    family *opened = families_open_sources(selection->store, request->family_origins[0], err);
    TRY(opened);
    family_index *index = export_build_index(selection, opened, err);
    TRY(index);

    board board = {0};
    text file = {0};
    bool ok = family_check_tunable(index->family, err) && board_find(request, index->family, &index->gpus, &board, err);
    ok = ok && append_submission(index, &board, request->l2, &file, err) && export_put(&file, out, err);
    text_free(&file);
    free(board.shapes.items);
    family_index_free(index);
    return ok;
}
