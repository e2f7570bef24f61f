/* The tuning of one range, as its stages share it. */
#ifndef TUNER_RANGE_RANGE_RUN_H
#define TUNER_RANGE_RANGE_RUN_H

#include "tuner/range/choices/column_choice.h"
#include "tuner/range/choices/shape_choice.h"
#include "tuner/range/range_tuning.h"
#include "tuner/tuning/sampling.h"

enum {
    VARIATIONS_COMPILED_AHEAD = 5 /* Rows. */
};

/* How far the second stage has come. */
typedef struct {
    double searching_s;
    double varying_s;
    double timing_s;
    size_t to_vary[VARIATIONS_COMPILED_AHEAD]; /* Rows, in order. */
    size_t to_vary_count;
    size_t searches_without_gain;
    bool has_more_rows;
    bool is_complete; /* Nothing is left to learn. */
} exploration;

typedef struct {
    tuning *tuning;
    const run *run;
    const tuning_options *tuning_options;
    const range_options *options;
    range_report *report;

    time_table table;
    shape_chooser chooser;
    exploration exploration;
    gpu_model gpu;
    double started_s;
    double usable_bytes;
    size_t unfit_in_a_row;
    size_t check_count; /* Of columns, and the seconds that those took. */
    double checks_s;
} range_run;

/* The stages, in order. Each ends by its deadline, or a trial later. */
bool range_run_resume(range_run *range_run, error *err);
bool range_run_explore(range_run *range_run, double deadline_s, error *err);
bool range_run_decide(range_run *range_run, double deadline_s, error *err);
bool range_run_hold_out(range_run *range_run, double deadline_s, error *err);

/* Times at each row what its neighbours have come to favour. */
bool range_run_cross_time(range_run *range_run, double deadline_s, error *err);

/* Lets each checked configuration answer wherever it is expected to be the fastest, by trying it there. */
bool range_run_extend_evidence(range_run *range_run, double deadline_s, error *err);

/* About how long range_run_decide would take now. */
double range_run_deciding_s(range_run *range_run);

/* How long a kernel has taken to compile so far, or 0. */
double range_run_compile_s(const range_run *range_run);

/* How long one search is given. */
double range_run_search_s(const range_run *range_run);

bool range_run_is_over(const range_run *range_run, double deadline_s);
problem range_run_problem(const range_run *range_run, const shape *shape);
void range_run_show(const range_run *range_run, const char *stage);

/* Finds or adds a row, with the column of its default. */
bool range_run_put_row(range_run *range_run, const shape *shape, size_t *row, error *err);

/* Finds or adds a column, which is barred if the configuration is on record as wrong. */
bool range_run_put_column(range_run *range_run, const config *config, int *column, error *err);
bool range_run_bar_if_wrong(range_run *range_run, int column, error *err);

/* Adds a shape's seconds, counts and remarks to the range's. */
bool range_run_account(range_run *range_run, const tuning_report *report, error *err);

/* Whether the run may go on after this error at one shape, as when the reference does not take it. */
bool range_run_skip_shape(range_run *range_run, const shape *shape, error *err);

/* Enters a sample in a row, and stores that. Its best configuration becomes a column if it gains enough. */
bool range_run_take_sample(range_run *range_run, size_t row, const sample *sample, error *err);

/* Fills in the searched shapes nearest to the request's, in `related`. */
enum {
    MAX_RELATED = 3
};
void range_run_relate(const range_run *range_run, sample_request *request, shape related[MAX_RELATED]);

#endif
