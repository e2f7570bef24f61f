#include "api/winners/range_maps.h"

#include <math.h>
#include <stdlib.h>

#include "db/lookup/answer.h"
#include "db/lookup/shipped.h"
#include "db/store/ranges.h"
#include "kernels/model/config.h"
#include "kernels/model/shape_range.h"

enum {
    COLUMNS = 64,
    ROWS = 20,
    NO_ANSWER = -2,
    THE_DEFAULT = -1
};

typedef struct {
    int dimension; /* -1 for the one row of a map with a single axis. */
    size_t count;
    int64_t values[COLUMNS];
} axis;

typedef struct {
    int64_t choice;
    size_t cells;
} usage;

typedef struct {
    const family_index *index;
    query query;
    shape_range range;
    axis x;
    axis y;
    int64_t choices[ROWS][COLUMNS];
    usage used[ROWS * COLUMNS];
    size_t used_count;
} range_map;

static axis axis_of(const shape_range *range, int dimension, size_t most) {
    axis result = {.dimension = dimension, .count = dimension < 0};
    for (size_t i = 0; dimension >= 0 && i < most; i++) {
        int64_t value = shape_range_value(range, (size_t)dimension, (double)i / (double)(most - 1));
        if (result.count == 0 || value > result.values[result.count - 1]) {
            result.values[result.count++] = value;
        }
    }
    return result;
}

/* The last two dimensions that span are drawn. Any before them stay in the middle. */
static json_t *choose_axes(range_map *map) {
    const family *family = map->index->family;
    int spanning[2] = {-1, -1};
    json_t *fixed = json_object();
    map->query.shape = map->range.low;
    for (size_t i = family->dimension_count; i-- > 0;) {
        if (shape_range_spans(&map->range, i) && spanning[1] < 0) {
            spanning[spanning[0] >= 0] = (int)i;
        } else if (shape_range_spans(&map->range, i)) {
            map->query.shape.values[i] = shape_range_value(&map->range, i, 0.5);
            json_object_set_new(fixed, family->dimensions[i].name, json_integer(map->query.shape.values[i]));
        }
    }
    map->x = axis_of(&map->range, spanning[0], COLUMNS);
    map->y = axis_of(&map->range, spanning[1], ROWS);
    return fixed;
}

static int64_t ask(range_map *map, size_t row, size_t column) {
    shape *asked = &map->query.shape;
    asked->values[map->x.dimension] = map->x.values[column];
    if (map->y.dimension >= 0) {
        asked->values[map->y.dimension] = map->y.values[row];
    }
    answer answer;
    error none;
    if (!shape_range_complete(map->index->family, &map->range, asked) ||
        !answer_find(map->index, &map->query, &answer, &none)) {
        return NO_ANSWER;
    }
    return answer.source ? (int64_t)answer.choice : THE_DEFAULT;
}

static size_t find_usage(const range_map *map, int64_t choice) {
    size_t position = 0;
    while (position < map->used_count && map->used[position].choice != choice) {
        position++;
    }
    return position;
}

static int compare_usages(const void *first, const void *second) {
    const usage *a = first;
    const usage *b = second;
    return a->cells != b->cells ? (a->cells < b->cells) - (a->cells > b->cells)
                                : (a->choice > b->choice) - (a->choice < b->choice);
}

static void ask_all(range_map *map) {
    for (size_t row = 0; row < map->y.count; row++) {
        for (size_t column = 0; column < map->x.count; column++) {
            int64_t choice = map->choices[row][column] = ask(map, row, column);
            size_t position = find_usage(map, choice);
            if (choice != NO_ANSWER) {
                map->used_count += position == map->used_count;
                map->used[position] = (usage){choice, map->used[position].cells + 1};
            }
        }
    }
    qsort(map->used, map->used_count, sizeof(usage), compare_usages);
}

static json_t *axis_to_json(const family *family, const axis *axis) {
    if (axis->dimension < 0) {
        return json_null();
    }
    json_t *values = json_array();
    for (size_t i = 0; i < axis->count; i++) {
        json_array_append_new(values, json_integer(axis->values[i]));
    }
    return json_pack("{ss so}", "name", family->dimensions[axis->dimension].name, "values", values);
}

static json_t *configs_to_json(const range_map *map) {
    const ranking *ranking = family_index_ranking(map->index, map->query.l2, map->query.interconnect);
    json_t *configs = json_array();
    for (const usage *used = map->used; used < map->used + map->used_count; used++) {
        json_t *config = used->choice == THE_DEFAULT ? json_null()
                                                     : config_to_json(ranking->family, &ranking->choices[used->choice]);
        double share = (double)used->cells / (double)(map->x.count * map->y.count);
        json_array_append_new(configs, json_pack("{so sf}", "config", config, "share", round(1e4 * share) / 1e4));
    }
    return configs;
}

static json_t *cells_to_json(const range_map *map) {
    json_t *rows = json_array();
    for (size_t row = 0; row < map->y.count; row++) {
        json_t *cells = json_array();
        for (size_t column = 0; column < map->x.count; column++) {
            size_t position = find_usage(map, map->choices[row][column]);
            json_array_append_new(cells, position < map->used_count ? json_integer((json_int_t)position) : json_null());
        }
        json_array_append_new(rows, cells);
    }
    return rows;
}

static bool add_map(const family_index *index, const query *query, const shape_range *range, json_t *item, error *err) {
    range_map *map = calloc(1, sizeof *map);
    TRY(map || error_out_of_memory(err));
    map->index = index;
    map->query = *query;
    map->range = *range;

    json_t *fixed = choose_axes(map);
    ask_all(map);
    json_t *members = json_pack("{so so so so so}", "x", axis_to_json(index->family, &map->x), "y",
                                axis_to_json(index->family, &map->y), "fixed", fixed, "configs", configs_to_json(map),
                                "cells", cells_to_json(map));
    free(map);
    return json_object_update_new(item, members) == 0 || error_out_of_memory(err);
}

/* A range that an edit of the manifest has made meaningless is left out. */
static bool add_maps(store *store, const family *family, const query *query, json_t *ranges, error *err) {
    gpu_list gpus = {0};
    family_index *index = gpus_load(store, &gpus, err) ? family_index_borrowing(store, family, &gpus, NULL, err) : NULL;
    bool ok = index != NULL;
    for (size_t i = json_array_size(ranges); ok && i-- > 0;) {
        json_t *item = json_array_get(ranges, i);
        shape_range range;
        error ignored;
        ok = shape_range_from_json(family, json_object_get(item, "range"), &range, &ignored)
                 ? add_map(index, query, &range, item, err)
                 : json_array_remove(ranges, i) == 0;
    }
    family_index_free(index);
    free(gpus.items);
    return ok;
}

static bool has_range(const json_t *ranges, const json_t *bounds) {
    bool found = false;
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        found |= json_equal(json_object_get(json_array_get(ranges, i), "range"), bounds);
    }
    return found;
}

static bool add_shipped(const family *family, const gpu_model *gpu, const winner_selector *selector, json_t *ranges,
                        error *err) {
    store *shipped = shipped_open(err);
    json_t *more = shipped ? ranges_list(shipped, family, gpu, selector->l2, selector->link, err) : NULL;
    store_close(shipped);
    for (size_t i = 0; i < json_array_size(more); i++) {
        json_t *item = json_array_get(more, i);
        if (!has_range(ranges, json_object_get(item, "range"))) {
            json_object_set_new(item, "shipped", json_true());
            json_array_append(ranges, item);
        }
    }
    bool ok = more != NULL;
    json_decref(more);
    return ok;
}

json_t *range_maps(store *store, const family *family, const gpu_model *gpu, const winner_selector *selector,
                   error *err) {
    query query = {{gpu->name, gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit},
                   .whole_name = true,
                   .l2 = selector->l2,
                   .interconnect = selector->link};
    json_t *ranges = ranges_list(store, family, gpu, selector->l2, selector->link, err);
    bool ok = ranges && (!shipped_covers(family->name) || add_shipped(family, gpu, selector, ranges, err));
    if (ok && (json_array_size(ranges) == 0 || add_maps(store, family, &query, ranges, err))) {
        return ranges;
    }
    json_decref(ranges);
    return NULL;
}
