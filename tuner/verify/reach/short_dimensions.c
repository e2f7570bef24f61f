#include "tuner/verify/reach/short_dimensions.h"

#include <sys/param.h>

#include "tuner/measure/mismatch.h"
#include "tuner/verify/reach/shape_series.h"

enum {
    LONG_ENOUGH = 16
};

unsigned short_dimensions_of(const problem *tuned, const shape *shape) {
    unsigned found = 0;
    for (size_t i = 0; tuned->family->external_reference && i < tuned->family->dimension_count; i++) {
        bool is_short = shape->values[i] < LONG_ENOUGH && tuned->shape.values[i] / 2 >= LONG_ENOUGH;
        found |= is_short ? DIMENSION_BIT(i) : 0;
    }
    return found;
}

bool short_dimensions_may_explain(const check_reply *reply) {
    mismatch found = mismatch_read(reply->detail);
    return reply->verdict == VERDICT_FAILED && found.cause == MISMATCH_BEYOND_TOLERANCE && !found.has_conditions;
}

void short_dimensions_exclude(const family *family, unsigned dimensions, evidence *evidence, text *condition) {
    for (size_t i = 0; i < family->dimension_count; i++) {
        if (dimensions & DIMENSION_BIT(i)) {
            evidence->least.values[i] = MAX(evidence->least.values[i], LONG_ENOUGH);
            text_printf(condition, "%s%s >= %d", condition->length > 0 ? " and " : "", family->dimensions[i].name,
                        LONG_ENOUGH);
        }
    }
}
