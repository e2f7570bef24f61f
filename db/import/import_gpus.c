#include "db/import/import_gpus.h"

#include <string.h>

#include "db/store/entities.h"
#include "db/store/environments.h"

typedef struct namesake {
    int sm_count;
    int64_t id; /* 0 while it is not stored. */
    struct namesake *next;
} namesake;

static namesake *with_sm_count(namesake *chain, int sm_count) {
    while (chain && chain->sm_count != sm_count) {
        chain = chain->next;
    }
    return chain;
}

static bool remember(imported_gpus *all, const gpu_model *gpu, int64_t id, error *err) {
    namesake *chain = map_get(&all->by_name, gpu->name, strlen(gpu->name));
    namesake *known = with_sm_count(chain, gpu->sm_count);
    if (known) {
        known->id = id;
        return true;
    }
    namesake *added = arena_new(&all->arena, namesake, 1, err);
    TRY(added);
    *added = (namesake){gpu->sm_count, id, chain};
    return map_put(&all->by_name, gpu->name, strlen(gpu->name), added, err);
}

bool imported_gpus_take(imported_gpus *all, const json_t *record, error *err) {
    fields fields = fields_of(record, FIELD_NAMES("name"), err);
    gpu_model gpu = {
        .sm_count = field_count(&fields, "sm_count"),
        .compute_capability = (int)field_integer(&fields, "compute_capability", 0, 999),
        .shared_memory_limit = field_count(&fields, "shared_memory_limit"),
    };
    field_label(&fields, "name", gpu.name, sizeof gpu.name);
    if (!gpu.name[0]) {
        field_reject(&fields, "name", "given");
    }
    environment_claim claim = {
        .fingerprint = field_digest(&fields, "environment"),
        .since = field_moment(&fields, "environment_since"),
        .replaces = field_digest(&fields, "environment_replaces"),
    };
    double gb_per_s = field_amount(&fields, "gb_per_s");
    double tflop_per_s = field_amount(&fields, "tflop_per_s");
    TRY(fields.ok);

    /* A bare name waits for a run that is new here. A stored one may have joined a model with an SM count. */
    bool has_limits = gpu.sm_count != 0 || gpu.compute_capability != 0 || gpu.shared_memory_limit != 0;
    if (!has_limits && !claim.fingerprint.hex[0] && gb_per_s == 0 && tflop_per_s == 0) {
        return remember(all, &gpu, 0, err);
    }
    TRY(entities_put_gpu(all->store, &gpu, &claim.gpu_id, err));
    TRY(remember(all, &gpu, claim.gpu_id, err));
    TRY(!claim.fingerprint.hex[0] || environments_add_claim(all->store, &claim, err));
    return sql_run(all->store,
                   SQL("UPDATE gpus SET gb_per_s = max(gb_per_s, ?), tflop_per_s = max(tflop_per_s, ?) WHERE id = ?",
                       value_float(gb_per_s), value_float(tflop_per_s), value_int(claim.gpu_id)),
                   err);
}

/* Among the export's models, so that namesakes stored here cannot make it ambiguous. A stored run keeps its model. */
bool imported_gpus_find(imported_gpus *all, fields *fields, const run_record *run, int64_t *gpu_id) {
    const gpu_model *gpu = &run->environment.gpu;
    namesake *chain = map_get(&all->by_name, gpu->name, strlen(gpu->name));
    const namesake *found = gpu->sm_count == 0 && chain && !chain->next ? chain : with_sm_count(chain, gpu->sm_count);
    if (!found) {
        field_reject(fields, "gpu", "the name of an earlier record, with its \"sm_count\"");
    }
    TRY(found && fields->ok && entities_find_gpu_of_run(all->store, &run->uid, gpu, gpu_id, fields->err));
    *gpu_id = *gpu_id != 0 ? *gpu_id : found->id;
    return *gpu_id != 0 || entities_put_gpu(all->store, gpu, gpu_id, fields->err);
}

bool imported_gpus_settle(const imported_gpus *all, error *err) {
    for (map_entry *at = all->by_name.entries; at; at = map_next(at)) {
        for (const namesake *model = map_value(at); model; model = model->next) {
            TRY(model->id == 0 || environments_update(all->store, model->id, err));
        }
    }
    return true;
}

void imported_gpus_free(imported_gpus *all) {
    map_free(&all->by_name);
    arena_free(&all->arena);
}
