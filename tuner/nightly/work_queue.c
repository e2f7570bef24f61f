#include "tuner/nightly/work_queue.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/chars.h"
#include "db/store/winners.h"
#include "kernels/model/shape.h"

typedef struct {
    store *store;
    const nightly_plan *plan;
    const environment *card;
    work_queue entries;

    size_t family_index;
    l2_state l2;
} builder;

static const family *family_at(const builder *builder, size_t index) {
    return builder->plan->families.items[index].family;
}

static bool is_stale(const builder *builder, const winner *winner) {
    digest here = environment_fingerprint(builder->card);
    return !winner->verified || winner->failing || !digest_equal(&winner->environment, &here) ||
           !winner_variant_holds(winner, family_at(builder, builder->family_index));
}

/* The entry of this shape, for the builder's family and state of L2. It is added if need be. */
static work_item *put_entry(builder *builder, const shape *shape, error *err) {
    const family *family = family_at(builder, builder->family_index);
    for (size_t i = 0; i < builder->entries.count; i++) {
        work_item *known = &builder->entries.items[i];
        if (known->l2 == builder->l2 && shape_equal(&known->shape, shape) &&
            string_equal(family_at(builder, known->family_index)->name, family->name)) {
            return known;
        }
    }

    winner incumbent;
    if (!winners_get(builder->store, &(problem){family, *shape, builder->card->gpu}, builder->l2, &incumbent, err)) {
        return NULL;
    }
    work_item added = {
        .family_index = builder->family_index, .gpu = builder->card->gpu, .shape = *shape, .l2 = builder->l2};
    added.need = !incumbent.exists ? NEED_TUNING : is_stale(builder, &incumbent) ? NEED_REFRESHING : NEED_TIMING;
    added.had_winner = incumbent.exists;
    added.judged.pinned = incumbent.exists && incumbent.pinned;
    added.old_config = incumbent.config;
    added.decided_at = incumbent.decided_at;
    string_copy(added.home, sizeof added.home, incumbent.card_uuid);
    return array_push(&builder->entries, added, err) ? &builder->entries.items[builder->entries.count - 1] : NULL;
}

static bool add_planned_shapes(builder *builder, error *err) {
    const planned_family *planned = &builder->plan->families.items[builder->family_index];
    builder->l2 = planned->l2;
    bool ok = true;
    for (size_t i = 0; ok && i < planned->shape_count; i++) {
        ok = put_entry(builder, &planned->shapes[i], err) != NULL;
    }
    return ok;
}

static bool add_winner(const winner *winner, void *context, error *err) {
    builder *builder = context;
    bool wanted = gpu_is_same_model(&winner->gpu, &builder->card->gpu) &&
                  (!builder->plan->families.items[builder->family_index].lists_shapes || is_stale(builder, winner));
    return !wanted || put_entry(builder, &winner->shape, err);
}

static bool add_stored_winners(builder *builder, error *err) {
    bool ok = true;
    for (builder->l2 = 0; ok && builder->l2 < L2_STATE_COUNT; builder->l2++) {
        ok = winners_visit(builder->store, family_at(builder, builder->family_index), builder->l2, add_winner, builder,
                           err);
    }
    return ok;
}

/* Points the builder at the miss. False for one of another model, or that means nothing to the planned families. */
static bool read_miss(builder *builder, const json_t *miss, shape *result, json_int_t *count) {
    const char *name = NULL;
    const char *gpu = NULL;
    const char *l2 = NULL;
    int sm_count = 0;
    json_t *asked = NULL;
    if (json_unpack((json_t *)miss, "{ss ss ss si so sI}", "family", &name, "gpu", &gpu, "l2", &l2, "sm_count",
                    &sm_count, "shape", &asked, "count", count) != 0) {
        return false;
    }

    const gpu_model *model = &builder->card->gpu;
    int state = string_index(l2, l2_state_names, L2_STATE_COUNT);
    if (state < 0 || strcasecmp(gpu, model->name) != 0 || (sm_count != 0 && sm_count != model->sm_count)) {
        return false;
    }
    for (size_t i = 0; i < builder->plan->families.count; i++) {
        if (string_equal(family_at(builder, i)->name, name)) {
            error ignored;
            builder->family_index = i;
            builder->l2 = (l2_state)state;
            return shape_from_json(family_at(builder, i), asked, result, &ignored);
        }
    }
    return false;
}

static bool add_misses(builder *builder, const json_t *misses, error *err) {
    int64_t taken = 0;
    for (size_t i = 0; i < json_array_size(misses) && taken < builder->plan->max_missed; i++) {
        shape asked;
        json_int_t count = 0;
        if (!read_miss(builder, json_array_get(misses, i), &asked, &count)) {
            continue;
        }

        size_t known = builder->entries.count;
        work_item *missed = put_entry(builder, &asked, err);
        if (!missed) {
            return false;
        }
        missed->need = missed->had_winner ? missed->need : NEED_ANSWER;
        missed->misses += count;
        missed->only_missed |= builder->entries.count > known;
        taken++;
    }
    return true;
}

/* Planned shapes are dealt out in turn. The others, which two hosts may not see alike, go by what they are. */
static bool belongs_to(const builder *builder, size_t position, size_t planned_count, share share) {
    const work_item *item = &builder->entries.items[position];
    const char *name = family_at(builder, item->family_index)->name;
    digest of_name = digest_of(name, strlen(name));
    digest of_shape = digest_of(&item->shape, sizeof item->shape);
    size_t lot = strtoul(of_name.hex + 24, NULL, 16) ^ strtoul(of_shape.hex + 24, NULL, 16);
    return (position < planned_count ? position : lot) % share.count == share.index;
}

bool work_queue_add_model(work_queue *queue, store *store, const nightly_plan *plan, const environment *card,
                          const json_t *misses, share share, error *err) {
    builder builder = {.store = store, .plan = plan, .card = card};
    bool ok = true;
    for (builder.family_index = 0; ok && builder.family_index < plan->families.count; builder.family_index++) {
        ok = add_planned_shapes(&builder, err);
    }
    size_t planned_count = builder.entries.count;
    for (builder.family_index = 0; ok && builder.family_index < plan->families.count; builder.family_index++) {
        ok = add_stored_winners(&builder, err);
    }
    ok = ok && add_misses(&builder, misses, err);

    for (size_t i = 0; ok && i < builder.entries.count; i++) {
        work_item *built = &builder.entries.items[i];
        built->first_need = built->need;
        ok = !belongs_to(&builder, i, planned_count, share) || array_push(queue, *built, err);
    }
    free(builder.entries.items);
    return ok;
}
