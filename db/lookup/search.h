/* Which winners may answer a question, and the nearest of them. Like rule.h, it is copied into exported headers. */
#ifndef TUNER_SEARCH_1
#define TUNER_SEARCH_1

#include "db/lookup/table.h"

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
    int only_looks; /* For a winner within `distance`, whether its choice is usable or not. */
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
        int is_limited = search->row || search->only_looks;
        if ((exact && value != wanted) || (is_limited && reach > search->distance * TUNER_DOUBT)) {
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

#endif
