/*
 * An external reference is another implementation, with its own epsilon and order of operations. Over one or two
 * elements, a norm or a variance magnifies such differences without bound. So there a wrong value only ends the range.
 */
#ifndef TUNER_VERIFY_REACH_SHORT_DIMENSIONS_H
#define TUNER_VERIFY_REACH_SHORT_DIMENSIONS_H

#include "kernels/model/evidence.h"
#include "tuner/verify/reach/runner.h"

/* A DIMENSION_BIT for each that is that short here, and was not at the tuned shape. None without such a reference. */
unsigned short_dimensions_of(const problem *tuned, const shape *shape);

/* Whether they could explain the failure: it is a value, and no crash, stray access or unwritten element. */
bool short_dimensions_may_explain(const check_reply *reply);

/* Takes the short values of these dimensions out of the evidence, and appends the condition that says so. */
void short_dimensions_exclude(const family *family, unsigned dimensions, evidence *evidence, text *condition);

#endif
