#include "db/lookup/shipped.h"

#include <stdlib.h>

#include "base/chars.h"
#include "db/store/image.h"
#include "kernels/manifest/catalog.h"

extern const embedded_file shipped_image[];

store *shipped_open(error *err) {
    return image_open(shipped_image, err);
}

bool shipped_is_wanted(void) {
    const char *setting = getenv("TUNER_SHIPPED");
    return !setting || !string_equal(setting, "off");
}

bool shipped_covers(const char *family_name) {
    return shipped_is_wanted() && catalog_is_built_in(family_name);
}

typedef struct {
    const family *family;
    winner_visitor *visitor;
    void *context;
} same_code_filter;

static bool visit_if_same_code(const winner *winner, void *context, error *err) {
    const same_code_filter *filter = context;
    return !winner_variant_holds(winner, filter->family) || filter->visitor(winner, filter->context, err);
}

bool shipped_visit(const family *family, l2_state l2, winner_visitor *visitor, void *context, error *err) {
    if (!shipped_covers(family->name)) {
        return true;
    }
    store *shipped = shipped_open(err);
    bool ok = shipped && winners_visit(shipped, family, l2, visit_if_same_code,
                                       &(same_code_filter){family, visitor, context}, err);
    store_close(shipped);
    return ok;
}
