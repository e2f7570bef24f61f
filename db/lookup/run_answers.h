/* What queries get so far, for a run that means to do better. */
#ifndef DB_LOOKUP_RUN_ANSWERS_H
#define DB_LOOKUP_RUN_ANSWERS_H

#include "db/lookup/rule.h"
#include "db/store/winners.h"

typedef struct {
    problem problem; /* Of the run's family. */
    tuner_match match;
    config config; /* Unless the match is TUNER_MATCH_NONE. */
} problem_answer;

/* Fills in each answer, all from one moment of the database. */
bool answers_for_run(const run *run, l2_state l2, problem_answer *answers, size_t count, error *err);

#endif
