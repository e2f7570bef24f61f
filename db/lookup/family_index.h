/* All the rankings of one revision of a family. An index never changes, so threads may share it. */
#ifndef DB_LOOKUP_FAMILY_INDEX_H
#define DB_LOOKUP_FAMILY_INDEX_H

#include "db/lookup/gpus.h"
#include "db/lookup/ranking.h"
#include "db/store/problem_ids.h"

typedef struct {
    const family *family;
    gpu_list gpus;
    ranking rankings[L2_STATE_COUNT]; /* With the strongest link that has a winner at each shape. */

    ranking *by_link[INTERCONNECT_COUNT]; /* The same for each link, where there are results for several. */
    arena arena;
    struct index_source *source;
} family_index;

const ranking *family_index_ranking(const family_index *index, l2_state l2, interconnect link);

/*
 * Judges the stored results of these GPU models by `family`, which it takes over, even when it fails. If that has
 * source text, no winner of other code is among them.
 */
family_index *family_index_build(store *store, family *family, const gpu_list *gpus, error *err);

/*
 * The same, with a family that must outlive the index. Unless `shape` is NULL it reads that shape's results alone,
 * however many are stored, and then only its exact answers are the true ones.
 */
family_index *family_index_borrowing(store *store, const family *family, const gpu_list *gpus, const shape *shape,
                                     error *err);

/* family_index_build, with the family that families_load finds. */
family_index *family_index_load(store *store, const char *family_name, const gpu_list *gpus, error *err);

/*
 * A new index that differs from `earlier` in these problems, which are sorted. It reads only those, and shares memory
 * with `earlier`, so one thread must make and free them both. Only the latest of such a line can be updated.
 */
bool family_index_can_update(const family_index *earlier);
family_index *family_index_update(store *store, const family_index *earlier, const problem_ids *changed, error *err);

void family_index_free(family_index *index);

#endif
