/* What a buffer's `fill` comes to at one shape. */
#ifndef KERNELS_MODEL_FILL_H
#define KERNELS_MODEL_FILL_H

#include "kernels/model/problem.h"

/* What a buffer with no fill gets. */
fill fill_assumed(element_type type);

/* Whether its numbers suit its kind: a range in order, a deviation from 0. */
bool fill_is_sound(const fill *fill);

/* Gives the fill with numbers in place of its expressions. */
bool fill_evaluate(const problem *problem, const fill *given, fill *result, error *err);

#endif
