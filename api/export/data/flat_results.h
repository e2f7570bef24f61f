/* An export's winners, or its trials, as rows that stand alone: what T4 and CSV hold. */
#ifndef API_EXPORT_DATA_FLAT_RESULTS_H
#define API_EXPORT_DATA_FLAT_RESULTS_H

#include "api/export/data/export_data.h"

/*
 * The row is an object with family, gpu, sm_count, shape, config, l2, outcome, time_us, spread_us, samples, verified,
 * at and interconnect. Returning false, with an error, ends the visit.
 */
typedef bool flat_result_visitor(json_t *row, void *context, error *err);

/* In the order of what they hold. */
bool flat_results_visit(const export_selection *selection, flat_result_visitor *visitor, void *context, error *err);

#endif
