/* A space in which every configuration was measured, read from a CSV file; docs/search.md defines the format. */
#ifndef TUNER_REPLAY_RECORDING_H
#define TUNER_REPLAY_RECORDING_H

#include "tuner/replay/replay.h"

/* Values and rows are sorted, so the order of the file's rows does not matter. */
typedef struct {
    arena arena;
    const char *path;
    parameter parameters[FAMILY_MAX_PARAMETERS];
    size_t parameter_count;
    history rows;     /* Times are in milliseconds. */
    double best_time; /* Finite. */
    space *space;
} recording;

/* Errors name the file, the line and the cause. */
recording *recording_load(const char *path, error *err);
void recording_free(recording *recording);

/* It borrows the recording. */
known_space recording_known_space(const recording *recording);

/*
 * Adds to `result` those rows of `other` that lie in the space of `target`, matching parameters by name. It fails when
 * the two have different parameters, or share no configuration.
 */
bool recording_translate(const recording *other, const recording *target, history *result, error *err);

#endif
