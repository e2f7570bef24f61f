/* The ranges that were tuned on one GPU model, each with its score and a map of which configuration serves where. */
#ifndef API_WINNERS_RANGE_MAPS_H
#define API_WINNERS_RANGE_MAPS_H

#include "api/winners/selector.h"

/*
 * The items of ranges_list, the database's and then the shipped ones, each with these members more:
 *
 *     "x", "y"   {"name", "values"} of the two dimensions that the map shows. The second is null if only one spans.
 *     "fixed"    The value of any other that spans.
 *     "configs"  {"config", "share"}, the most used first. A null configuration stands for the default.
 *     "cells"    For each value of y a list, with for each value of x a position in "configs", or null for no answer.
 */
json_t *range_maps(store *store, const family *family, const gpu_model *gpu, const winner_selector *selector,
                   error *err);

#endif
