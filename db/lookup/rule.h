/* The lookup rule. tuner compiles this very text, and copies it into the headers it exports. C99, C++11 and CUDA. */
#ifndef TUNER_RULE_3
#define TUNER_RULE_3

#include <stddef.h>
#include <stdint.h>

#ifndef TUNER_ESTIMATE_1 /* An exported header has it above. */
#include "db/lookup/estimate.h"
#endif

/* Only the name is required; a zero is filled in from the stored model of that name. */
typedef struct {
    const char *name;       /* The whole name, as the driver gives it. */
    int compute_capability; /* 90 for 9.0. */
    int sm_count;
    int shared_memory_limit; /* Bytes per block. */
} tuner_gpu;

typedef enum {
    TUNER_MATCH_NONE,
    TUNER_MATCH_EXACT,
    TUNER_MATCH_NEAREST_SHAPE,
    TUNER_MATCH_SIMILAR_GPU,
    TUNER_MATCH_DEFAULT
} tuner_match;

/* Sorted rows, each a shape's dimensions and then the number of a configuration. */
typedef struct {
    const int64_t *cells;
    size_t count;
} tuner_rows;

/*
 * A winner's evidence is a row of: the least and then the most of each dimension, and the most volume, at which it may
 * answer; whether its alignments were tested; and the bytes to which each buffer must be aligned.
 */
#define TUNER_EVIDENCE_WIDTH(dimension_count, buffer_count) (2 * (dimension_count) + 2 + (buffer_count))

/*
 * A winner's sample is a row of: its place; where its losses start; and the position of the next
 * winner with the same choice, or -1.
 */
#define TUNER_SAMPLE_WIDTH(dimension_count) (TUNER_PLACE_WIDTH(dimension_count) + 2)

/* All NULL for a model on which no range was tuned. */
typedef struct {
    const int32_t *weights;
    const int32_t *rows; /* One for each winner. */
    const int32_t *losses;
    const int32_t *first_winners; /* By choice: the position of its first winner, or -1. */
} tuner_samples;

typedef struct {
    tuner_gpu gpu;
    tuner_rows winners;
    tuner_rows failures;
    tuner_rows passes;       /* Where a suspect configuration has passed since it failed there. */
    const int64_t *evidence; /* A row for each winner. */
    tuner_samples samples;
} tuner_model;

typedef int tuner_check(const void *context, const tuner_gpu *gpu, const int64_t *shape, int64_t choice);

/* The position, from `first` on, of the next default that is meant for this question. The last always is. */
typedef size_t tuner_default_finder(const void *context, const tuner_gpu *gpu, const int64_t *shape, size_t first);

/* All that is known about one family. */
typedef struct {
    size_t dimension_count;    /* At most 16. */
    unsigned exact_dimensions; /* A bit for each one that a fallback never bridges. */
    size_t buffer_count;
    const tuner_model *models;
    size_t model_count;
    const tuner_gpu *typical; /* For cards that are not stored, by compute capability; the last is for any other. */
    size_t typical_count;
    const int64_t *defaults; /* Rows of a choice, and the end of a row of evidence, from whether they were tested. */
    size_t default_count;
    tuner_default_finder *find_default;
    const unsigned char *suspect; /* By choice: it was wrong or crashed somewhere. */
    tuner_check *allows;          /* The constraints hold. */
    tuner_check *launches;        /* The GPU can start every launch. */
    const void *context;
} tuner_table;

#define TUNER_MAX_REFUSED 32

/* What the caller cannot use. All zeros is nothing. */
typedef struct {
    const int *alignments; /* By buffer, the bytes to which the caller's pointer is aligned; or NULL for any. */
    size_t refused_count;
    int64_t refused[TUNER_MAX_REFUSED];
} tuner_needs;

/* Asks for the answer after this one. The last place is the last default's. */
static inline void tuner_refuse(tuner_needs *needs, int64_t choice) {
    if (needs->refused_count < TUNER_MAX_REFUSED) {
        needs->refused[needs->refused_count++] = choice;
    }
}

/* A question, and the best answer so far. */
typedef struct {
    const tuner_table *table;
    const int64_t *shape;
    tuner_gpu gpu;
    const tuner_model *own; /* The stored model that was asked about, if any. */
    const tuner_needs *needs;
    int minds_alignment;
    int only_looks; /* Whether a winner's choice is usable does not matter. */
    int64_t volume;
    uint64_t unusable[4]; /* A bit for each of the first choices, once it is known not to fit. */

    int64_t choice;
    const tuner_model *source;
    const int64_t *row; /* Among the winners of `source`; NULL for the default. */
    double distance;
    const int64_t *alignments; /* That the answer needs, by buffer. */
} tuner_search;

static inline int tuner_lower_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
}

static inline int tuner_same_name(const char *a, const char *b) {
    while (*a && tuner_lower_case(*a) == tuner_lower_case(*b)) {
        a++;
        b++;
    }
    return !*a && !*b;
}

static inline void tuner_fill_in(tuner_gpu *gpu, const tuner_gpu *known) {
    gpu->compute_capability = gpu->compute_capability ? gpu->compute_capability : known->compute_capability;
    gpu->sm_count = gpu->sm_count ? gpu->sm_count : known->sm_count;
    gpu->shared_memory_limit = gpu->shared_memory_limit ? gpu->shared_memory_limit : known->shared_memory_limit;
}

static inline int tuner_agree(int a, int b) {
    return !a || !b || a == b;
}

/* Finds the stored model and completes the GPU. False when two models fit. */
static inline int tuner_identify(tuner_search *search) {
    const tuner_table *table = search->table;
    tuner_gpu *gpu = &search->gpu;
    const tuner_model *namesake = NULL;
    for (size_t i = 0; gpu->name && i < table->model_count; i++) {
        const tuner_model *model = &table->models[i];
        if (!tuner_same_name(gpu->name, model->gpu.name)) {
            continue;
        }
        namesake = model;
        if (tuner_agree(gpu->sm_count, model->gpu.sm_count) &&
            tuner_agree(gpu->compute_capability, model->gpu.compute_capability)) {
            if (search->own) {
                return 0;
            }
            search->own = model;
        }
    }
    if (namesake) {
        tuner_fill_in(gpu, search->own ? &search->own->gpu : &namesake->gpu);
    }

    size_t kind = 0;
    while (kind + 1 < table->typical_count && table->typical[kind].compute_capability != gpu->compute_capability) {
        kind++;
    }
    tuner_fill_in(gpu, &table->typical[kind]);
    return 1;
}

/* How many of the rows hold less than `value` in `column`; with `or_equal`, no more than `value`. */
static inline size_t tuner_rank(tuner_rows rows, size_t width, size_t column, int64_t value, int or_equal) {
    size_t low = 0;
    size_t high = rows.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int64_t cell = rows.cells[middle * width + column];
        if (cell < value || (or_equal && cell == value)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static inline tuner_rows tuner_slice(tuner_rows rows, size_t width, size_t first, size_t end) {
    tuner_rows slice = {rows.cells + first * width, end - first};
    return slice;
}

static inline tuner_rows tuner_equal_in(tuner_rows rows, size_t width, size_t column, int64_t value) {
    return tuner_slice(rows, width, tuner_rank(rows, width, column, value, 0),
                       tuner_rank(rows, width, column, value, 1));
}

static inline tuner_rows tuner_rows_at(const tuner_table *table, tuner_rows rows, const int64_t *shape) {
    for (size_t column = 0; column < table->dimension_count && rows.count > 0; column++) {
        rows = tuner_equal_in(rows, table->dimension_count + 1, column, shape[column]);
    }
    return rows;
}

static inline int tuner_has_row(const tuner_table *table, tuner_rows rows, const int64_t *shape, int64_t choice) {
    size_t count = table->dimension_count;
    rows = tuner_rows_at(table, rows, shape);
    return rows.count > 0 && tuner_equal_in(rows, count + 1, count, choice).count > 0;
}

static inline const int64_t *tuner_default_row(const tuner_table *table, size_t position) {
    return table->defaults + position * (2 + table->buffer_count);
}

static inline int tuner_is_refused(const tuner_search *search, int64_t choice) {
    size_t count = search->needs ? search->needs->refused_count : 0;
    int refused = count + 1 >= TUNER_MAX_REFUSED &&
                  choice != tuner_default_row(search->table, search->table->default_count - 1)[0];
    for (size_t i = 0; i < count; i++) {
        refused |= search->needs->refused[i] == choice;
    }
    return refused;
}

/*
 * Whether the configuration is legal for the question, can launch, and is not on record as failing there. One that was
 * ever wrong must have passed there. The model's own winner at this very shape has passed, and launched.
 */
static inline int tuner_usable(const tuner_search *search, int64_t choice, int is_exact) {
    const tuner_table *table = search->table;
    const tuner_model *own = search->own;
    if (tuner_is_refused(search, choice) || (own && tuner_has_row(table, own->failures, search->shape, choice))) {
        return 0;
    }
    if (table->suspect[choice] && !is_exact && !(own && tuner_has_row(table, own->passes, search->shape, choice))) {
        return 0;
    }
    int has_launched = is_exact && own && search->gpu.shared_memory_limit >= own->gpu.shared_memory_limit;
    return table->allows(table->context, &search->gpu, search->shape, choice) &&
           (has_launched || table->launches(table->context, &search->gpu, search->shape, choice));
}

/* Of an answer's alignments: false where they are only what the manifest promises. */
static inline int tuner_alignments_are_tested(const int64_t *alignments) {
    return alignments[-1] != 0;
}

static inline int tuner_pointers_suit(const tuner_search *search, const int64_t *alignments) {
    int suit = 1;
    for (size_t i = 0; search->needs && search->needs->alignments && i < search->table->buffer_count; i++) {
        suit &= alignments[i] <= search->needs->alignments[i];
    }
    return suit;
}

/* Once an answer has given way for its alignment, only a tested one follows: any other may load vectors too. */
static inline int tuner_alignment_suits(const tuner_search *search, const int64_t *alignments) {
    return !search->minds_alignment ||
           (tuner_alignments_are_tested(alignments) && tuner_pointers_suit(search, alignments));
}

/* The product of the dimensions that are not exact, with 0 counted as 1, or INT64_MAX if it is more. */
static inline int64_t tuner_volume(const tuner_table *table, const int64_t *shape) {
    int64_t volume = 1;
    for (size_t i = 0; i < table->dimension_count; i++) {
        int64_t extent = (table->exact_dimensions >> i & 1U) || shape[i] < 1 ? 1 : shape[i];
        volume = volume > INT64_MAX / extent ? INT64_MAX : volume * extent;
    }
    return volume;
}

static inline int tuner_within(const tuner_search *search, const int64_t *evidence) {
    size_t count = search->table->dimension_count;
    int within = search->volume <= evidence[2 * count];
    for (size_t i = 0; i < count; i++) {
        within &= evidence[i] <= search->shape[i] && search->shape[i] <= evidence[count + i];
    }
    return within;
}

/* The larger or the smaller of two extents, with 0 counted as 1. */
static inline uint64_t tuner_extent(int64_t a, int64_t b, int larger) {
    int64_t extent = (a > b) == (larger != 0) ? a : b;
    return extent > 0 ? (uint64_t)extent : 1;
}

static inline double tuner_ratio(int64_t a, int64_t b) {
    return (double)tuner_extent(a, b, 1) / (double)tuner_extent(a, b, 0);
}

/* Multiplies a number of `*length` 32-bit digits, the least significant first, which grows by two digits. */
static inline void tuner_scale(uint32_t *digits, size_t *length, uint64_t factor) {
    uint64_t carry = 0;
    for (size_t i = 0; i < *length; i++) {
        uint64_t low = digits[i] * (factor & 0xFFFFFFFFU) + (carry & 0xFFFFFFFFU);
        carry = digits[i] * (factor >> 32) + (carry >> 32) + (low >> 32);
        digits[i] = (uint32_t)low;
    }
    digits[(*length)++] = (uint32_t)carry;
    digits[(*length)++] = (uint32_t)(carry >> 32);
}

/* Negative, zero or positive as `a` is nearer than `b`, as near, or farther. Exact, by cross-multiplying. */
static inline int tuner_compare_distances(const tuner_search *search, const int64_t *a, const int64_t *b) {
    uint32_t products[2][65];
    size_t length = 1;
    for (int side = 0; side < 2; side++) {
        products[side][0] = 1;
        length = 1;
        for (size_t i = 0; i < search->table->dimension_count; i++) {
            tuner_scale(products[side], &length, tuner_extent(a[i], search->shape[i], side == 0));
            tuner_scale(products[side], &length, tuner_extent(b[i], search->shape[i], side == 1));
        }
    }
    while (length > 1 && products[0][length - 1] == products[1][length - 1]) {
        length--;
    }
    return (products[0][length - 1] > products[1][length - 1]) - (products[0][length - 1] < products[1][length - 1]);
}

static inline int tuner_is_asked_shape(const tuner_search *search, const int64_t *row) {
    size_t same = 0;
    while (same < search->table->dimension_count && row[same] == search->shape[same]) {
        same++;
    }
    return same == search->table->dimension_count;
}

/* Far more than rounding can move a distance. Within it, doubles do not decide. */
#define TUNER_DOUBT 1.000000001

/* `row` is among the winners of search->source, here and below. */
static inline const int64_t *tuner_evidence_of(const tuner_search *search, const int64_t *row) {
    size_t count = search->table->dimension_count;
    size_t position = (size_t)(row - search->source->winners.cells) / (count + 1);
    return search->source->evidence + position * TUNER_EVIDENCE_WIDTH(count, search->table->buffer_count);
}

/* Whether this winner's evidence reaches the question. */
static inline int tuner_vouches(const tuner_search *search, const int64_t *row) {
    const int64_t *evidence = tuner_evidence_of(search, row);
    return (tuner_within(search, evidence) || tuner_is_asked_shape(search, row)) &&
           tuner_alignment_suits(search, evidence + 2 * search->table->dimension_count + 2);
}

/* Makes a winner that vouches the answer, if its choice is usable. */
static inline int tuner_take(tuner_search *search, const int64_t *row, double distance) {
    size_t count = search->table->dimension_count;
    int64_t choice = row[count];
    int is_exact = search->source == search->own && tuner_is_asked_shape(search, row);
    uint64_t *unusable = &search->unusable[choice / 64 % 4];
    uint64_t bit = choice < 256 ? UINT64_C(1) << choice % 64 : 0;
    if ((*unusable & bit) || !(search->only_looks || tuner_usable(search, choice, is_exact))) {
        *unusable |= bit;
        return 0;
    }
    search->choice = choice;
    search->row = row;
    search->distance = distance;
    search->alignments = tuner_evidence_of(search, row) + 2 * count + 2;
    return 1;
}

static inline void tuner_consider(tuner_search *search, const int64_t *row, double distance) {
    if (search->row && distance * TUNER_DOUBT > search->distance) {
        int order = tuner_compare_distances(search, row, search->row);
        if (order > 0 || (order == 0 && (row > search->row || tuner_is_asked_shape(search, search->row)))) {
            return;
        }
    }
    if (tuner_vouches(search, row)) {
        tuner_take(search, row, distance);
    }
}

/*
 * `rows` agree in the dimensions before `column`, which account for `distance`. They are grouped by this one, and the
 * groups are visited from the nearest outwards, until none can beat the best so far. The asked shape comes first.
 */
static inline void tuner_descend(tuner_search *search, tuner_rows rows, size_t column, double distance) {
    size_t width = search->table->dimension_count + 1;
    if (column + 1 == width) {
        tuner_consider(search, rows.cells, distance);
        return;
    }

    int64_t wanted = search->shape[column];
    int exact = (search->table->exact_dimensions >> column & 1U) != 0;
    size_t below = tuner_rank(rows, width, column, wanted, 0);
    size_t above = below;
    while (below > 0 || above < rows.count) {
        int64_t lower = rows.cells[(below > 0 ? below - 1 : above) * width + column];
        int64_t upper = rows.cells[(above < rows.count ? above : below - 1) * width + column];
        int64_t value = tuner_ratio(upper, wanted) <= tuner_ratio(lower, wanted) ? upper : lower;
        double reach = distance * tuner_ratio(value, wanted);
        if ((exact && value != wanted) || (search->row && reach > search->distance * TUNER_DOUBT)) {
            return;
        }

        size_t first = value < wanted ? tuner_rank(rows, width, column, value, 0) : above;
        size_t end = value < wanted ? below : tuner_rank(rows, width, column, value, 1);
        tuner_descend(search, tuner_slice(rows, width, first, end), column + 1, reach);
        below = first < below ? first : below;
        above = end > above ? end : above;
    }
}

static inline int tuner_try_model(tuner_search *search, const tuner_model *model) {
    search->source = model;
    if (model->winners.count > 0) {
        tuner_descend(search, model->winners, 0, 1.0);
    }
    return search->row != NULL;
}

static inline int tuner_try_exact(tuner_search *search, const tuner_model *model) {
    tuner_rows exact = tuner_rows_at(search->table, model->winners, search->shape);
    search->source = model;
    return exact.count > 0 && tuner_vouches(search, exact.cells) && tuner_take(search, exact.cells, 1.0);
}

static inline const int32_t *tuner_losses_of(const tuner_table *table, const tuner_model *model, size_t position) {
    size_t count = table->dimension_count;
    return model->samples.losses + model->samples.rows[position * TUNER_SAMPLE_WIDTH(count) + TUNER_PLACE_WIDTH(count)];
}

static inline int tuner_shares_exact_dimensions(const tuner_search *search, const int64_t *row) {
    int shares = 1;
    for (size_t i = 0; search->table->exact_dimensions >> i != 0; i++) {
        shares &= !(search->table->exact_dimensions >> i & 1U) || row[i] == search->shape[i];
    }
    return shares;
}

/* Offers a winner as a neighbour. False once its first dimension alone, by which they are sorted, is too far. */
static inline int tuner_offer(const tuner_search *search, const int32_t *place, size_t position,
                              tuner_neighbours *around) {
    size_t count = search->table->dimension_count;
    const int32_t *sample = search->source->samples.rows + position * TUNER_SAMPLE_WIDTH(count);
    int32_t horizon = tuner_horizon(around);
    int32_t gap = tuner_gap(place, sample, count);
    if (gap < horizon &&
        tuner_shares_exact_dimensions(search, search->source->winners.cells + position * (count + 1))) {
        tuner_add_neighbour(around, gap, search->source->samples.losses + sample[TUNER_PLACE_WIDTH(count)]);
    }
    return tuner_difference(place[0], sample[0]) < horizon;
}

static inline void tuner_gather(const tuner_search *search, const int32_t *place, tuner_neighbours *around) {
    tuner_rows winners = search->source->winners;
    size_t below = tuner_rank(winners, search->table->dimension_count + 1, 0, search->shape[0], 0);
    size_t above = below;
    around->count = 0;
    while (below > 0 || above < winners.count) {
        if (above < winners.count) {
            above = tuner_offer(search, place, above, around) ? above + 1 : winners.count;
        }
        if (below > 0) {
            below = tuner_offer(search, place, below - 1, around) ? below - 1 : 0;
        }
    }
}

/* Through the nearest of this choice's winners that vouches. */
static inline int tuner_try_choice(tuner_search *search, const int32_t *place, int64_t choice) {
    const tuner_model *model = search->source;
    size_t count = search->table->dimension_count;
    const int64_t *nearest = NULL;
    int32_t least = INT32_MAX;
    for (int32_t position = model->samples.first_winners[choice]; position >= 0;) {
        const int32_t *sample = model->samples.rows + (size_t)position * TUNER_SAMPLE_WIDTH(count);
        const int64_t *row = model->winners.cells + (size_t)position * (count + 1);
        int32_t gap = tuner_gap(place, sample, count);
        if (gap < least && tuner_shares_exact_dimensions(search, row) && tuner_vouches(search, row)) {
            nearest = row;
            least = gap;
        }
        position = sample[TUNER_PLACE_WIDTH(count) + 1];
    }

    double distance = 1.0;
    for (size_t i = 0; nearest && i < count; i++) {
        distance *= tuner_ratio(nearest[i], search->shape[i]);
    }
    return nearest && tuner_take(search, nearest, distance);
}

/* Tries the choices by what they are expected to lose, if a shape nearer than `limit` has timed more than one. */
static inline int tuner_try_estimate(tuner_search *search, const tuner_model *model, int32_t limit) {
    if (!model->samples.rows || limit <= 0) {
        return 0;
    }
    int32_t place[TUNER_PLACE_WIDTH(16)] = {0};
    tuner_neighbours around;
    search->source = model;
    tuner_place(search->shape, model->samples.weights, search->table->dimension_count, place);
    tuner_gather(search, place, &around);

    int is_known = 0;
    for (size_t i = 0; i < around.count; i++) {
        is_known |= around.gaps[i] < limit && around.losses[i][2] != TUNER_LAST;
    }
    tuner_expectations expected;
    expected.count = 0;
    if (is_known) {
        tuner_expect(&around, &expected);
    }
    while (expected.count > 0) {
        if (tuner_try_choice(search, place, tuner_take_best(&expected) & INT32_MAX)) {
            return 1;
        }
    }
    return 0;
}

/* Another model's times count for more than the own one's nearest winner, if they are this much nearer. */
static inline int32_t tuner_borrowing_limit(tuner_search *search, const tuner_model *other) {
    search->only_looks = 1;
    int has_winner = search->own && tuner_try_model(search, search->own);
    search->only_looks = 0;
    if (!has_winner) {
        return INT32_MAX;
    }
    int32_t places[2][TUNER_PLACE_WIDTH(16)] = {{0}};
    tuner_place(search->shape, other->samples.weights, search->table->dimension_count, places[0]);
    tuner_place(search->row, other->samples.weights, search->table->dimension_count, places[1]);
    search->row = NULL;
    return tuner_gap(places[0], places[1], search->table->dimension_count) - TUNER_OCTAVE / 8;
}

/* The order in which other models are tried: the nearest SM count first, then as they are listed. */
static inline int tuner_precedes(const tuner_search *search, const tuner_model *a, const tuner_model *b) {
    int64_t a_gap = (int64_t)a->gpu.sm_count - search->gpu.sm_count;
    int64_t b_gap = (int64_t)b->gpu.sm_count - search->gpu.sm_count;
    a_gap = a_gap < 0 ? -a_gap : a_gap;
    b_gap = b_gap < 0 ? -b_gap : b_gap;
    return a_gap < b_gap || (a_gap == b_gap && a < b);
}

static inline const tuner_model *tuner_next_similar(const tuner_search *search, const tuner_model *previous) {
    const tuner_model *next = NULL;
    for (size_t i = 0; search->gpu.compute_capability && i < search->table->model_count; i++) {
        const tuner_model *model = &search->table->models[i];
        if (model != search->own && model->gpu.compute_capability == search->gpu.compute_capability &&
            (!previous || tuner_precedes(search, previous, model)) && (!next || tuner_precedes(search, model, next))) {
            next = model;
        }
    }
    return next;
}

static inline int tuner_try_borrowing(tuner_search *search) {
    for (const tuner_model *other = tuner_next_similar(search, NULL); other;
         other = tuner_next_similar(search, other)) {
        if (other->samples.rows && tuner_try_estimate(search, other, tuner_borrowing_limit(search, other))) {
            return 1;
        }
    }
    return 0;
}

static inline int tuner_try_defaults(tuner_search *search) {
    const tuner_table *table = search->table;
    search->source = NULL;
    search->distance = 1.0;
    for (size_t i = 0; i < table->default_count; i++) {
        i = table->find_default(table->context, &search->gpu, search->shape, i);
        search->choice = tuner_default_row(table, i)[0];
        search->alignments = tuner_default_row(table, i) + 2;
        if (tuner_alignment_suits(search, search->alignments) && tuner_usable(search, search->choice, 0)) {
            return 1;
        }
    }
    return 0;
}

static inline tuner_match tuner_walk(tuner_search *search) {
    const tuner_model *own = search->own;
    search->row = NULL;
    if (own && tuner_try_exact(search, own)) {
        return TUNER_MATCH_EXACT;
    }
    if (own && tuner_try_estimate(search, own, INT32_MAX)) {
        return TUNER_MATCH_NEAREST_SHAPE;
    }
    if (tuner_try_borrowing(search)) {
        return TUNER_MATCH_SIMILAR_GPU;
    }
    if (own && tuner_try_model(search, own)) {
        return TUNER_MATCH_NEAREST_SHAPE;
    }
    for (const tuner_model *other = tuner_next_similar(search, NULL); other;
         other = tuner_next_similar(search, other)) {
        if (tuner_try_estimate(search, other, INT32_MAX) || tuner_try_model(search, other)) {
            return TUNER_MATCH_SIMILAR_GPU;
        }
    }

    return tuner_try_defaults(search) ? TUNER_MATCH_DEFAULT : TUNER_MATCH_NONE;
}

/* `gpu` may be NULL, for a card of which nothing is known, and so may `needs`. */
static inline tuner_match tuner_find(const tuner_table *table, const tuner_gpu *gpu, const int64_t *shape,
                                     const tuner_needs *needs, tuner_search *search) {
    tuner_search start = {table,
                          shape,
                          {NULL, 0, 0, 0},
                          NULL,
                          needs,
                          0,
                          0,
                          tuner_volume(table, shape),
                          {0, 0, 0, 0},
                          table->defaults[0],
                          NULL,
                          NULL,
                          1.0,
                          table->defaults + 2};
    *search = start;
    if (gpu) {
        search->gpu = *gpu;
    }
    if (!tuner_identify(search)) {
        return TUNER_MATCH_NONE;
    }

    tuner_match match = tuner_walk(search);
    search->minds_alignment = match != TUNER_MATCH_NONE && !tuner_pointers_suit(search, search->alignments);
    return search->minds_alignment ? tuner_walk(search) : match;
}

#endif
