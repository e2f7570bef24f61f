#include "tuner/nightly/schedule/work_queue.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/chars.h"
#include "base/map.h"
#include "db/store/keys.h"
#include "db/store/ranges.h"
#include "db/store/winners.h"
#include "kernels/model/config.h"
#include "kernels/model/ranks.h"
#include "kernels/model/shape_range.h"

/* Of one configuration, among its winners within ranges. */
typedef struct {
    config config;
    shape shape;
    double time_us;
} longest_winner;

typedef struct {
    store *store;
    const nightly_plan *plan;
    const environment *card;
    arena arena;
    map items;                       /* By family name, state of L2 and shape, in the order in which they were added. */
    ARRAY(const work_item *) ranges; /* Among those. */

    /* What is being added. */
    size_t family_index;
    l2_state l2;
    ARRAY(longest_winner) longest;
} builder;

static const family *family_at(const builder *builder, size_t index) {
    return builder->plan->families.items[index].family;
}

static bool is_stale(const builder *builder, const winner *winner) {
    digest here = environment_fingerprint(builder->card);
    bool had_all_checks = winner->verified && winner->evidence.checks_version >= CHECKS_VERSION;
    return !had_all_checks || winner->failing || !digest_equal(&winner->environment, &here) ||
           !winner_variant_holds(winner, family_at(builder, builder->family_index));
}

static work_item *new_item(builder *builder, const shape *shape, error *err) {
    problem problem = {family_at(builder, builder->family_index), *shape, builder->card->gpu};
    winner current;
    TRY_OR(winners_get(builder->store, &problem, builder->l2, &current, err), return NULL);
    work_item *item = arena_new(&builder->arena, work_item, 1, err);
    TRY_OR(item, return NULL);

    *item = (work_item){
        .family_index = builder->family_index,
        .gpu = problem.gpu,
        .shape = *shape,
        .l2 = builder->l2,
        .ranks = ranks_world(problem.family, shape),
        .had_winner = current.exists,
        .old_config = current.config,
        .decided_at = current.decided_at,
        .result.pinned = current.exists && current.pinned,
    };
    item->next = !current.exists ? WORK_TUNE_PLANNED : is_stale(builder, &current) ? WORK_TUNE_STALE : WORK_RETIME;
    string_copy(item->baseline_uuid, sizeof item->baseline_uuid, current.card_uuid);
    return item;
}

/* The item of this shape, for the builder's family and state of L2. It is added if need be. */
static work_item *put_item(builder *builder, const shape *shape, error *err) {
    struct {
        char family[FAMILY_MAX_NAME + 1];
        int64_t l2;
        int64_t values[FAMILY_MAX_DIMENSIONS];
    } key;
    memset(&key, 0, sizeof key);
    string_copy(key.family, sizeof key.family, family_at(builder, builder->family_index)->name);
    key.l2 = builder->l2;
    memcpy(key.values, shape->values, sizeof key.values);

    work_item *item = map_get(&builder->items, &key, sizeof key);
    if (item) {
        return item;
    }
    item = new_item(builder, shape, err);
    return item && map_put(&builder->items, &key, sizeof key, item, err) ? item : NULL;
}

static bool is_range_being_added(const builder *builder, const work_item *item) {
    return item->l2 == builder->l2 &&
           string_equal(family_at(builder, item->family_index)->name, family_at(builder, builder->family_index)->name);
}

static bool put_range(builder *builder, shape_range range, error *err) {
    const family *family = family_at(builder, builder->family_index);
    int ranks = shape_range_world(family, &range);
    TRY(shape_range_set_world(family, ranks, &range, err));
    for (size_t i = 0; i < builder->ranges.count; i++) {
        const work_item *known = builder->ranges.items[i];
        if (is_range_being_added(builder, known) && memcmp(&known->range, &range, sizeof range) == 0) {
            return true;
        }
    }

    work_item *item = arena_new(&builder->arena, work_item, 1, err);
    TRY(item);
    *item = (work_item){
        .family_index = builder->family_index,
        .gpu = builder->card->gpu,
        .is_range = true,
        .shape = range.high, /* It only chooses the shard. */
        .range = range,
        .l2 = builder->l2,
        .ranks = ranks,
        .next = WORK_TUNE_PLANNED,
    };
    size_t key = builder->ranges.count;
    return array_push(&builder->ranges, item, err) && map_put(&builder->items, &key, sizeof key, item, err);
}

static bool add_stored_ranges(builder *builder, error *err) {
    const family *family = family_at(builder, builder->family_index);
    json_t *stored = ranges_list(builder->store, family, &builder->card->gpu, builder->l2, INTERCONNECT_NONE, err);
    bool ok = stored != NULL;
    for (size_t i = 0; ok && i < json_array_size(stored); i++) {
        shape_range range;
        error outdated;
        ok = !shape_range_from_json(family, json_object_get(json_array_get(stored, i), "range"), &range, &outdated) ||
             put_range(builder, range, err);
    }
    json_decref(stored);
    return ok;
}

static bool is_in_a_range(const builder *builder, const shape *shape) {
    bool is_within = false;
    for (size_t i = 0; i < builder->ranges.count; i++) {
        const work_item *item = builder->ranges.items[i];
        is_within |= is_range_being_added(builder, item) &&
                     shape_range_contains(family_at(builder, item->family_index), &item->range, shape);
    }
    return is_within;
}

static bool add_planned_shapes(builder *builder, error *err) {
    for (builder->family_index = 0; builder->family_index < builder->plan->families.count; builder->family_index++) {
        const planned_family *planned = &builder->plan->families.items[builder->family_index];
        builder->l2 = planned->l2;
        for (size_t i = 0; i < planned->shape_count; i++) {
            TRY(put_item(builder, &planned->shapes[i], err));
        }
        for (size_t i = 0; i < planned->range_count; i++) {
            TRY(put_range(builder, planned->ranges[i], err));
        }
    }
    return true;
}

static bool note_if_longest(builder *builder, const winner *winner, error *err) {
    longest_winner offered = {winner->config, winner->shape, winner->timing.time_us};
    for (size_t i = 0; i < builder->longest.count; i++) {
        longest_winner *known = &builder->longest.items[i];
        if (config_equal(&known->config, &offered.config)) {
            *known = offered.time_us > known->time_us ? offered : *known;
            return true;
        }
    }
    return array_push(&builder->longest, offered, err);
}

static bool add_winner(const winner *winner, void *context, error *err) {
    builder *builder = context;
    if (!gpu_is_same_model(&winner->gpu, &builder->card->gpu)) {
        return true;
    }
    if (is_in_a_range(builder, &winner->shape)) {
        return winner->pinned ? put_item(builder, &winner->shape, err) != NULL : note_if_longest(builder, winner, err);
    }
    bool wanted = !builder->plan->families.items[builder->family_index].lists_shapes || is_stale(builder, winner);
    return !wanted || put_item(builder, &winner->shape, err);
}

/*
 * Winners within a range are left to it, but it compares no time with an earlier one. So each configuration is also an
 * item where it runs the longest, which is where a regression shows best.
 */
static bool add_winners(builder *builder, error *err) {
    builder->longest.count = 0;
    TRY(winners_visit(builder->store, family_at(builder, builder->family_index), builder->l2, add_winner, builder,
                      err));
    for (size_t i = 0; i < builder->longest.count; i++) {
        TRY(put_item(builder, &builder->longest.items[i].shape, err));
    }
    return true;
}

static bool add_stored_winners(builder *builder, error *err) {
    for (builder->family_index = 0; builder->family_index < builder->plan->families.count; builder->family_index++) {
        for (builder->l2 = 0; builder->l2 < L2_STATE_COUNT; builder->l2++) {
            TRY(builder->plan->families.items[builder->family_index].lists_shapes || add_stored_ranges(builder, err));
            TRY(add_winners(builder, err));
        }
    }
    return true;
}

/* Points the builder at the miss. False for one of another model, or that means nothing to the planned families. */
static bool select_miss(builder *builder, const miss *miss, shape *asked) {
    const gpu_model *model = &builder->card->gpu;
    if (strcasecmp(miss->gpu, model->name) != 0 || (miss->sm_count != 0 && miss->sm_count != model->sm_count)) {
        return false;
    }
    for (size_t i = 0; i < builder->plan->families.count; i++) {
        if (string_equal(family_at(builder, i)->name, miss->family)) {
            builder->family_index = i;
            builder->l2 = miss->l2;
            return key_to_shape(family_at(builder, i), miss->shape_key, asked);
        }
    }
    return false;
}

static bool add_misses(builder *builder, const miss_list *misses, error *err) {
    int64_t taken = 0;
    for (size_t i = 0; i < misses->all.count && taken < builder->plan->max_missed; i++) {
        const miss *miss = &misses->all.items[i];
        shape asked;
        if (!select_miss(builder, miss, &asked)) {
            continue;
        }

        size_t known = map_count(&builder->items);
        work_item *item = put_item(builder, &asked, err);
        TRY(item);
        item->next = item->had_winner ? item->next : WORK_TUNE_MISSED;
        item->misses += miss->count;
        item->only_missed |= map_count(&builder->items) > known;
        taken++;
    }
    return true;
}

static size_t hash_of(const builder *builder, const work_item *item) {
    const char *name = family_at(builder, item->family_index)->name;
    digest of_name = digest_of(name, strlen(name));
    digest of_shape = digest_of(&item->shape, sizeof item->shape);
    return strtoul(of_name.hex + 24, NULL, 16) ^ strtoul(of_shape.hex + 24, NULL, 16);
}

/* Planned shapes go to the shards in turn. The others, which two hosts may not see alike, go by their hash. */
static bool build(builder *builder, const miss_list *misses, shard shard, work_queue *queue, error *err) {
    TRY(add_planned_shapes(builder, err));
    size_t planned_count = map_count(&builder->items);
    TRY(add_stored_winners(builder, err));
    TRY(add_misses(builder, misses, err));

    size_t position = 0;
    for (map_entry *at = builder->items.entries; at; at = map_next(at), position++) {
        work_item *item = map_value(at);
        item->reason = item->next;
        if ((position < planned_count ? position : hash_of(builder, item)) % shard.count == shard.index) {
            TRY(array_push(queue, *item, err));
        }
    }
    return true;
}

bool work_queue_add_model(work_queue *queue, store *store, const nightly_plan *plan, const environment *card,
                          const miss_list *misses, shard shard, error *err) {
    builder builder = {.store = store, .plan = plan, .card = card};
    bool ok = build(&builder, misses, shard, queue, err);
    map_free(&builder.items);
    free(builder.ranges.items);
    free(builder.longest.items);
    arena_free(&builder.arena);
    return ok;
}
