/* GPU MODE's leaderboards: the shapes at which they test and time a submission, and the GPUs that they have. */
#ifndef API_EXPORT_SUBMISSION_BOARDS_H
#define API_EXPORT_SUBMISSION_BOARDS_H

#include "api/export/writer/writer.h"
#include "base/array.h"
#include "kernels/model/family.h"

typedef struct {
    const char *name;
    const char *gpu_name; /* As the board spells it. */
    gpu_model gpu;
    ARRAY(shape) shapes;
    bool gives_scalar; /* Its result is a tensor of no dimensions. */
} board;

/*
 * The shapes are those of the request, else the board's, else the manifest's. The result borrows from the request and
 * from `stored`. Free its shapes even on failure.
 */
bool board_find(const export_request *request, const family *family, const gpu_list *stored, board *result, error *err);

#endif
