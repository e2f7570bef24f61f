/* What the readers of other tuners' files gather, and the writer of JSON Lines takes. */
#ifndef DB_IMPORT_FOREIGN_RESULTS_H
#define DB_IMPORT_FOREIGN_RESULTS_H

#include "base/array.h"
#include "db/import/foreign/foreign.h"
#include "kernels/model/trial.h"

/* As a reader finds it. Everything is borrowed, and NULL or 0 where the file does not say. */
typedef struct {
    const char *kernel;
    const char *gpu;
    json_t *size; /* A number, a list of up to three, or an object of dimensions. */
    json_t *config;
    outcome outcome;
    const char *detail;
    const char *objective;
    const json_t *score; /* The objective's value. */
    double time_us;
    int samples;
    const char *timestamp;
} foreign_record;

typedef struct {
    const char *family;
    const char *gpu;
    json_t *shape;
    json_t *config;
    outcome outcome;
    const char *detail;
    const char *objective; /* NULL for time. */
    double merit;          /* Higher is better. */
    double time_us;
    int samples;
    int64_t at;
} foreign_result;

static inline bool result_beats(const foreign_result *a, const foreign_result *b) {
    return a->outcome == OUTCOME_OK && (b->outcome != OUTCOME_OK || a->merit > b->merit);
}

typedef struct {
    const import_hints *hints;
    ARRAY(foreign_result) items;
    json_t *declared; /* Each parameter's list of values, if the file gives them. */
    json_t *kept;     /* An array that owns what the items borrow. */
    bool overrode_hint;
} foreign_results;

/* Takes the reference, and gives the node back. NULL, from a failed constructor, is an error. */
json_t *results_keep(foreign_results *results, json_t *node, error *err);

/* Completes the record from the hints. Fails, naming the option that would help, on what is still missing. */
bool results_add(foreign_results *results, const foreign_record *record, error *err);

/* Puts the record's place before an error, unless it is about an option. It is false. */
#define results_locate(err, ...) (!(err)->field[0] && error_prefix(err, __VA_ARGS__))

/* Makes a member that is a number in quotes a number, so that it is not taken for a failure, and gives the member. */
const json_t *results_unquote(const json_t *object, const char *key);

/* How a configuration ended that has this text in place of a measurement. */
outcome results_failure(const char *reason);

extern const char *const t4_invalidities[OUTCOME_COUNT];

bool results_from_t4(foreign_results *results, json_t *root, error *err);
bool results_from_cache(foreign_results *results, json_t *root, error *err);
bool results_from_wisdom(foreign_results *results, const char *content, error *err);

/* The family that holds the results of this name. It respells their values where a parameter mixes kinds. */
family *results_make_family(foreign_results *results, const char *name, error *err);

bool results_write(foreign_results *results, FILE *out, error *err);

#endif
