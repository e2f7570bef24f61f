#include "api/winners/influence.h"

#include <math.h>
#include <stdlib.h>

/* The omega squared of a one-way analysis of variance. */
static double explained_share(const double *sums, const value_record *records, size_t value_count,
                              double sum_of_squares) {
    double count = 0;
    double groups = 0;
    double sum = 0;
    double between = 0;
    for (size_t i = 0; i < value_count; i++) {
        if (records[i].passed > 0) {
            count += (double)records[i].passed;
            groups++;
            sum += sums[i];
            between += sums[i] * sums[i] / (double)records[i].passed;
        }
    }
    if (groups < 2) {
        return 0;
    }

    double total = sum_of_squares - sum * sum / count;
    between -= sum * sum / count;
    double within = count > groups ? (total - between) / (count - groups) : 0;
    return total > 1e-9 ? fmin(fmax((between - (groups - 1) * within) / (total + within), 0), 1) : 0;
}

bool influence_of_parameter(const timed_configs *trials, size_t parameter_index, size_t value_count,
                            value_record *records, double *share, error *err) {
    double *sums = calloc(value_count, sizeof *sums);
    if (!sums) {
        return error_out_of_memory(err);
    }
    for (size_t i = 0; i < value_count; i++) {
        records[i] = (value_record){.best_us = INFINITY};
    }

    double sum_of_squares = 0;
    for (size_t i = 0; i < trials->count; i++) {
        size_t index = trials->items[i]->config.index[parameter_index];
        double time_us = trials->items[i]->time_us;
        records[index].trials++;
        if (isfinite(time_us) && time_us > 0) {
            records[index].passed++;
            records[index].best_us = fmin(records[index].best_us, time_us);
            sums[index] += log(time_us);
            sum_of_squares += log(time_us) * log(time_us);
        }
    }

    *share = explained_share(sums, records, value_count, sum_of_squares);
    free(sums);
    return true;
}
