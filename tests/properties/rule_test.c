/* The pruned search of rule.h against a plain scan in exact arithmetic. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "db/lookup/rule.h"
#include "tests/properties/property.h"

enum {
    DIMENSIONS = 3,
    WIDTH = DIMENSIONS + 1,
    EVIDENCE_WIDTH = TUNER_EVIDENCE_WIDTH(DIMENSIONS, 0),
    MAX_ROWS = 60,
    CHOICES = 6
};

static int allows_divisors(const void *context, const tuner_gpu *gpu, const int64_t *shape, int64_t choice) {
    (void)context;
    (void)gpu;
    return shape[0] % (choice + 1) == 0;
}

static size_t only_default(const void *context, const tuner_gpu *gpu, const int64_t *shape, size_t first) {
    (void)context;
    (void)gpu;
    (void)shape;
    return first;
}

static tuner_table table_of(size_t dimension_count, const tuner_model *model, int64_t default_choice) {
    static const unsigned char nothing_suspect[CHOICES];
    static const int64_t defaults[][2] = {{0, 0}, {1, 0}};
    return (tuner_table){.dimension_count = dimension_count,
                         .models = model,
                         .model_count = 1,
                         .typical = &model->gpu,
                         .typical_count = 1,
                         .defaults = defaults[default_choice],
                         .default_count = 1,
                         .find_default = only_default,
                         .suspect = nothing_suspect,
                         .allows = allows_divisors,
                         .launches = allows_divisors};
}

static int compare_shapes(const void *a, const void *b) {
    for (int i = 0; i < DIMENSIONS; i++) {
        if (((const int64_t *)a)[i] != ((const int64_t *)b)[i]) {
            return ((const int64_t *)a)[i] < ((const int64_t *)b)[i] ? -1 : 1;
        }
    }
    return 0;
}

/* Small extents make ties; large ones that differ by little make distances that doubles cannot tell apart. */
static void draw_shape(rng *rng, bool large, int64_t *shape) {
    for (int i = 0; i < DIMENSIONS; i++) {
        shape[i] = (int64_t)rng_below(rng, i == 1 ? 4 : 13) + (large && i == 0 ? INT64_C(1) << 55 : 0);
    }
}

static size_t draw_rows(rng *rng, bool large, int64_t rows[][WIDTH]) {
    size_t count = 0;
    for (uint64_t tries = rng_below(rng, MAX_ROWS); tries > 0; tries--) {
        draw_shape(rng, large, rows[count]);
        rows[count][DIMENSIONS] = (int64_t)rng_below(rng, CHOICES);
        count += !bsearch(rows[count], rows, count, sizeof *rows, compare_shapes);
        qsort(rows, count, sizeof *rows, compare_shapes);
    }
    return count;
}

/* Half of the winners reach everywhere. The others reach a little way, up to some volume. */
static void draw_evidence(rng *rng, const int64_t *row, int64_t *evidence) {
    bool is_limited = rng_below(rng, 2);
    for (int i = 0; i < DIMENSIONS; i++) {
        evidence[i] = is_limited ? row[i] - (int64_t)rng_below(rng, 6) : 0;
        evidence[DIMENSIONS + i] = is_limited ? row[i] + (int64_t)rng_below(rng, 6) : INT64_MAX;
    }
    evidence[EVIDENCE_WIDTH - 2] = is_limited ? (int64_t)rng_below(rng, 300) : INT64_MAX;
    evidence[EVIDENCE_WIDTH - 1] = is_limited;
}

static bool is_within(const tuner_table *table, const int64_t *evidence, const int64_t *shape) {
    __int128 volume = 1;
    bool within = true;
    for (int i = 0; i < DIMENSIONS; i++) {
        within = within && shape[i] >= evidence[i] && shape[i] <= evidence[DIMENSIONS + i];
        volume *= table->exact_dimensions >> i & 1 ? 1 : MAX(shape[i], 1);
    }
    return within && volume <= evidence[EVIDENCE_WIDTH - 2];
}

static const int64_t *scan(const tuner_table *table, const int64_t *shape) {
    const int64_t *best = NULL;
    unsigned __int128 best_over = 0;
    unsigned __int128 best_under = 0;
    tuner_rows rows = table->models[0].winners;
    for (const int64_t *row = rows.cells; row < rows.cells + rows.count * WIDTH; row += WIDTH) {
        bool fits = allows_divisors(NULL, NULL, shape, row[DIMENSIONS]);
        unsigned __int128 over = 1;
        unsigned __int128 under = 1;
        for (int i = 0; i < DIMENSIONS; i++) {
            fits = fits && (row[i] == shape[i] || !(table->exact_dimensions >> i & 1));
            over *= (uint64_t)MAX(MAX(row[i], shape[i]), 1);
            under *= (uint64_t)MAX(MIN(row[i], shape[i]), 1);
        }
        if (fits && compare_shapes(row, shape) == 0) {
            return row;
        }
        fits = fits && is_within(table, table->models[0].evidence + (row - rows.cells) / WIDTH * EVIDENCE_WIDTH, shape);
        if (fits && (!best || over * best_under < best_over * under)) {
            best = row;
            best_over = over;
            best_under = under;
        }
    }
    return best;
}

static void compare_with_a_scan(rng *rng) {
    size_t matches[TUNER_MATCH_DEFAULT + 1] = {0};
    for (int number = 0; number < 600; number++) {
        bool large = number % 3 == 0;
        int64_t rows[MAX_ROWS][WIDTH];
        tuner_model model = {.gpu = {"GPU", 90, 1, 1}, .winners = {rows[0], draw_rows(rng, large, rows)}};
        int64_t evidence[MAX_ROWS][EVIDENCE_WIDTH];
        for (size_t i = 0; i < model.winners.count; i++) {
            draw_evidence(rng, rows[i], evidence[i]);
        }
        model.evidence = evidence[0];

        for (int i = 0; i < 100; i++) {
            tuner_table table = table_of(DIMENSIONS, &model, 1);
            table.exact_dimensions = number % 2 ? 2U : 0U;
            int64_t shape[DIMENSIONS];
            draw_shape(rng, large, shape);
            tuner_search search;
            matches[tuner_find(&table, &model.gpu, shape, NULL, &search)]++;
            if (search.row != scan(&table, shape)) {
                fail_case("table %d, at %" PRId64 " x %" PRId64 " x %" PRId64, number, shape[0], shape[1], shape[2]);
            }
        }
    }
    assert_true(matches[TUNER_MATCH_NONE] && matches[TUNER_MATCH_EXACT] && matches[TUNER_MATCH_NEAREST_SHAPE] &&
                matches[TUNER_MATCH_DEFAULT]);
}

static void the_search_finds_what_a_scan_finds(void **state) {
    (void)state;
    property_check(compare_with_a_scan, 1);
}

static void sixteen_dimensions_of_the_largest_size_do_not_overflow(void **state) {
    (void)state;
    int64_t rows[2][17] = {0};
    int64_t evidence[2][TUNER_EVIDENCE_WIDTH(16, 0)] = {0};
    int64_t shape[16];
    for (int i = 0; i < 16; i++) {
        rows[0][i] = INT64_MAX - 2;
        rows[1][i] = INT64_MAX;
        shape[i] = INT64_MAX - 1;
    }
    for (int i = 16; i <= 32; i++) {
        evidence[0][i] = evidence[1][i] = INT64_MAX;
    }
    tuner_model model = {.gpu = {"GPU", 90, 1, 1}, .winners = {rows[0], 2}, .evidence = evidence[0]};
    tuner_table table = table_of(16, &model, 0);
    tuner_search search;
    assert_int_equal(tuner_find(&table, &model.gpu, shape, NULL, &search), TUNER_MATCH_NEAREST_SHAPE);
    assert_ptr_equal(search.row, rows[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_finds_what_a_scan_finds),
        cmocka_unit_test(sixteen_dimensions_of_the_largest_size_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
