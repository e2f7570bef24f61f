/* Which shapes of a range to measure, and at which of them to search. */
#ifndef TUNER_RANGE_CHOICES_SHAPE_CHOICE_H
#define TUNER_RANGE_CHOICES_SHAPE_CHOICE_H

#include "base/rng.h"
#include "tuner/range/choices/time_table.h"

typedef struct {
    const family *family;
    shape_range range;
    int sm_count;
    rng rng;

    /*
     * Moves a shape to one nearby at which some configuration is legal, and says what measuring it costs: 1 for a
     * cheap one, and INFINITY for one that must be left out.
     */
    double (*legalize_and_cost)(void *context, shape *shape);
    void *context;
} shape_chooser;

/* How many dimensions span more than one value. */
int shape_chooser_width(const shape_chooser *chooser);

/* A random shape, as applications have them: every octave as likely as any other, and often a round one. */
bool shape_chooser_draw(shape_chooser *chooser, shape *result);

/* The corner whose dimensions are high where `which` has a bit, counting only those that span. */
bool shape_chooser_corner(const shape_chooser *chooser, unsigned which, shape *result);

/*
 * The shape that promises to teach the most for its cost: one far from all rows, or between rows of which no
 * configuration suits all. *found is false once none is worth measuring.
 */
bool shape_chooser_next(shape_chooser *chooser, const time_table *table, shape *result, bool *found, error *err);

/* The row that most needs a search: one where nothing has passed, or else far from those that have had one. */
bool shape_chooser_next_search(const shape_chooser *chooser, const time_table *table, size_t *row);

#endif
