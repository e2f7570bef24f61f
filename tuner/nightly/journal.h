/* How far a night has come, in a file that outlives a kill. Only the build that wrote it reads it. */
#ifndef TUNER_NIGHTLY_JOURNAL_H
#define TUNER_NIGHTLY_JOURNAL_H

#include "tuner/nightly/agenda.h"

typedef struct {
    digest subject; /* Of all that the agenda was made from. */
    int64_t began_at;
    double spent_s;
    agenda agenda;
} journal;

/*
 * Give it a journal with `subject` and `began_at` set. A night on the same subject that was cut off in the last 12
 * hours replaces it, and then this is true. Any other that was cut off leaves just its `began_at`, so that what it
 * measured but never reported is not taken for the norm.
 */
bool journal_resume(const char *path, journal *journal);

bool journal_save(const char *path, const journal *journal, error *err);

#endif
