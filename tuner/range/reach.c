/*
 * Rows leave out the costliest shapes and the range's surroundings, where the fastest configuration would then give way
 * for lack of evidence. One check, with no timing, is enough to let it answer there.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "kernels/model/shape_range.h"
#include "tuner/range/costs.h"
#include "tuner/verify/reach/other_shapes.h"
#include "tuner/verify/reach/range.h"

enum {
    PROBES = 1000,
    MOST_CORNERS = 64,
    MOST_AT_ONCE = 32
};

typedef struct {
    shape shape;
    int column;
    double order; /* The greatest is tried first. */
    bool is_tried;
} probe;

typedef ARRAY(probe) probe_list;

/* From half of each low end to twice the high one. */
static shape_range surroundings(const family *family, shape_range range) {
    for (size_t i = 0; i < family->dimension_count; i++) {
        if (shape_range_spans(&range, i)) {
            const dimension *dimension = &family->dimensions[i];
            int64_t step = range.step.values[i];
            int64_t *low = &range.low.values[i];
            int64_t *high = &range.high.values[i];
            *low -= (*low - MAX(dimension->min, (*low + 1) / 2)) / step * step;
            *high += MIN(*high, dimension->max - *high) / step * step;
        }
    }
    return range;
}

/* What the lookup would answer if evidence set no limit. */
static int ideal_column(const range_run *range_run, const shape *shape) {
    const time_table *table = &range_run->table;
    problem there = range_run_problem(range_run, shape);
    int32_t place[MAX_PLACE_WIDTH];
    tuner_expectations expected;
    time_table_place(table, shape, place);
    time_table_expect(table, place, &expected);
    while (expected.count > 0) {
        int column = expected_column(tuner_take_best(&expected));
        if (problem_allows(&there, &table->columns.items[column].config, NULL)) {
            return column;
        }
    }
    return NO_COLUMN;
}

static bool lacks_evidence(const range_run *range_run, const probe *probe) {
    const table_column *column = &range_run->table.columns.items[probe->column];
    return column->is_checked && !column->cannot_grow &&
           !evidence_includes(range_run->run->family, &column->evidence, &probe->shape);
}

/* The range comes before its surroundings. In each, a large shape comes first, since it vouches for smaller ones. */
static bool offer(const range_run *range_run, const shape *shape, probe_list *probes, error *err) {
    const family *family = range_run->run->family;
    probe added = {*shape, ideal_column(range_run, shape), log2(shape_volume(family, shape)), false};
    added.order += shape_range_contains(family, &range_run->chooser.range, shape) ? 1e4 : 0;
    return added.column == NO_COLUMN || !lacks_evidence(range_run, &added) ||
           !shape_fits_memory(range_run, shape, false) || array_push(probes, added, err);
}

static bool offer_range(const range_run *range_run, shape_range range, probe_list *probes, error *err) {
    shape_chooser chooser = range_run->chooser;
    chooser.range = range;
    shape next;
    for (unsigned i = 0; i < MIN(1U << shape_chooser_width(&chooser), MOST_CORNERS); i++) {
        TRY(!shape_chooser_corner(&chooser, i, &next) || offer(range_run, &next, probes, err));
    }
    for (size_t i = 0; i < PROBES; i++) {
        TRY(!shape_chooser_draw(&chooser, &next) || offer(range_run, &next, probes, err));
    }
    return true;
}

static int compare_probes(const void *first, const void *second) {
    double a = ((const probe *)first)->order;
    double b = ((const probe *)second)->order;
    return (a < b) - (a > b);
}

static bool prepare(const range_run *range_run, const probe *probe, error *err) {
    sample_request request = {probe->shape, &range_run->table.columns.items[probe->column].config, .config_count = 1};
    return tuning_prepare_sample(range_run->tuning, &request, err);
}

static bool try_probe(range_run *range_run, const probe *probe, double deadline_s, error *err) {
    table_column *column = &range_run->table.columns.items[probe->column];
    tuning_report report;
    extension result = EXTENSION_UNTRIED;
    range_run_show(range_run, "extending their evidence");
    TRY(tuning_extend(range_run->tuning, &probe->shape, &column->config, deadline_s, &column->evidence, &result,
                      &report, err));
    column->evidence_has_grown |= result == EXTENSION_PASSED;
    column->cannot_grow |= result == EXTENSION_FAILED;
    return range_run_account(range_run, &report, err);
}

/* The first that each column still needs. Those compile together. Gives their count. */
static size_t list_next(const range_run *range_run, probe_list *probes, double deadline_s, probe *next[MOST_AT_ONCE]) {
    size_t count = 0;
    for (size_t i = 0; i < probes->count && count < MOST_AT_ONCE; i++) {
        probe *own = &probes->items[i];
        bool is_wanted = !own->is_tried && lacks_evidence(range_run, own);
        for (size_t j = 0; j < count; j++) {
            is_wanted &= next[j]->column != own->column;
        }
        if (is_wanted) {
            own->is_tried = true;
            is_wanted = 4 * shape_trial_s(range_run, &own->shape) < deadline_s - clock_now_s();
        }
        if (is_wanted) {
            next[count++] = own;
        }
    }
    return count;
}

static bool try_probes(range_run *range_run, probe_list *probes, double deadline_s, error *err) {
    probe *next[MOST_AT_ONCE];
    for (size_t count = 0;
         !range_run_is_over(range_run, deadline_s) && (count = list_next(range_run, probes, deadline_s, next));) {
        for (size_t i = 0; i < count; i++) {
            TRY(prepare(range_run, next[i], err));
        }
        for (size_t i = 0; i < count && !range_run_is_over(range_run, deadline_s); i++) {
            TRY(try_probe(range_run, next[i], deadline_s, err));
        }
    }
    return true;
}

bool range_run_extend_evidence(range_run *range_run, double deadline_s, error *err) {
    const shape_range *range = &range_run->chooser.range;
    probe_list probes = {0};
    bool ok = time_table_fit(&range_run->table, err) && offer_range(range_run, *range, &probes, err) &&
              offer_range(range_run, surroundings(range_run->run->family, *range), &probes, err);
    if (ok && probes.count > 0) {
        qsort(probes.items, probes.count, sizeof(probe), compare_probes);
        ok = try_probes(range_run, &probes, deadline_s, err);
    }
    free(probes.items);
    return ok;
}
