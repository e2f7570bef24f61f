/* The ranges that were tuned, and how their answers did at shapes that the tuning had not seen. */
#ifndef DB_STORE_RANGES_H
#define DB_STORE_RANGES_H

#include "db/store/runs.h"

/* Served time over tuned time, at random shapes of a range. */
typedef struct {
    int count;
    double mean; /* Geometric. */
    double worst;
    shape worst_shape;
    int unanswered; /* Beside `count`: shapes at which there was no answer, or it failed. */
    int left_out;   /* Shapes that were drawn, but took too much memory or time. */
} held_out_score;

/* JSON's null while no shape has been tried. */
json_t *held_out_to_json(const family *family, const held_out_score *score);

/* Words such an object for a person, in up to three clauses. */
void held_out_describe(const json_t *held_out, const char *separator, text *out);

/* Records that the run tunes this range, or with a score how that ended. */
bool ranges_put(const run *run, l2_state l2, const shape_range *range, const held_out_score *score, error *err);

/* The same for imports, within a writing transaction. A record that is older than the stored one is left out. */
bool ranges_add(const run *run, l2_state l2, const shape_range *range, const held_out_score *score, int64_t at,
                error *err);

/*
 * The latest record of each range on this model, as {"range", "held_out", "revision", "at"}. The family's own revision
 * comes before any other. INTERCONNECT_NONE takes any link.
 */
json_t *ranges_list(store *store, const family *family, const gpu_model *gpu, l2_state l2, interconnect link,
                    error *err);

#endif
