#include "tuner/range/choices/variations.h"

#include <math.h>
#include <sys/param.h>

enum {
    FEW_VALUES = 5, /* All of so few are tried, and of more only the next on each side. */
    NEAR_GAP = TUNER_OCTAVE / 2,
    FAR_GAP = 4 * TUNER_OCTAVE
};

static const double typical_trial_s = 0.03;

static size_t count_pruning(const problem *problem, const config *config) {
    const family *family = problem->family;
    bindings bindings;
    problem_bind(problem, config, &bindings);
    size_t count = 0;
    for (size_t i = 0; i < family->prune_count; i++) {
        bool holds = false;
        error ignored;
        count +=
            !expr_truth(family->constraints[family->constraint_count + i].condition, &bindings, &holds, &ignored) ||
            !holds;
    }
    return count;
}

size_t variations_list(const problem *problem, const config *origin, config result[MOST_VARIATIONS]) {
    const family *family = problem->family;
    size_t pruning = count_pruning(problem, origin);
    size_t count = 0;
    for (int distance = 1; distance < FEW_VALUES; distance++) {
        for (size_t i = 0; i < 2 * family->parameter_count && count < MOST_VARIATIONS; i++) {
            int value_count = (int)family->parameters[i / 2].value_count;
            int position = origin->index[i / 2] + (i % 2 ? distance : -distance);
            if (position < 0 || position >= value_count || (distance > 1 && value_count > FEW_VALUES) ||
                (family->unused_parameters >> i / 2 & 1U)) {
                continue;
            }
            result[count] = *origin;
            result[count].index[i / 2] = (uint16_t)position;
            count += problem_allows(problem, &result[count], NULL) && count_pruning(problem, &result[count]) <= pruning;
        }
    }
    return count;
}

/* Variations of another leader say something too, so nearness to any counts a little. */
static double need_of(const time_table *table, const table_row *own) {
    int32_t same_gap = FAR_GAP;
    int32_t any_gap = FAR_GAP;
    for (size_t i = 0; i < table->rows.count; i++) {
        const table_row *other = &table->rows.items[i];
        if (other->varied != NO_COLUMN) {
            int32_t gap = tuner_gap(own->place, other->place, table->dimension_count);
            same_gap = other->varied == own->leader ? MIN(same_gap, gap) : same_gap;
            any_gap = MIN(any_gap, gap);
        }
    }
    bool has_just_won = own->varied != NO_COLUMN && own->discovered == own->leader;
    return same_gap < NEAR_GAP ? 0 : has_just_won ? 4 * FAR_GAP : same_gap + 3 * any_gap;
}

bool variations_next_row(const time_table *table, size_t *row) {
    double best = 0;
    for (size_t i = 0; i < table->rows.count; i++) {
        const table_row *own = &table->rows.items[i];
        double need = own->leader == NO_COLUMN || own->is_unfit ? 0 : need_of(table, own);
        double worth = need / sqrt(1 + own->trial_s / typical_trial_s);
        *row = worth > best ? i : *row;
        best = fmax(best, worth);
    }
    return best > 0;
}
