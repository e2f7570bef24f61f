/* One Python file for a leaderboard of GPU MODE, with the answers at its shapes. docs/submissions.md describes it. */
#ifndef API_EXPORT_SUBMISSION_EXPORT_SUBMISSION_H
#define API_EXPORT_SUBMISSION_EXPORT_SUBMISSION_H

#include "api/export/writer/writer.h"

/* A submission, and nothing else, has a leaderboard. It has one family, and at most one GPU. */
bool export_check_submission(const export_request *request, bool is_submission, error *err);

bool export_write_submission(const export_selection *selection, FILE *out, error *err);

#endif
