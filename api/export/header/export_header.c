#include <stdlib.h>

#include "api/export/export.h"
#include "api/export/header/header.h"

bool export_write_header(const export_selection *selection, FILE *out, error *err) {
    size_t count = selection->families.count;
    family_index **families = calloc(count + 1, sizeof(void *));
    if (!families) {
        return error_out_of_memory(err);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        families[i] = family_index_load(selection->store, selection->families.names[i], &selection->gpus, err);
        ok = families[i] != NULL;
    }

    text header = {0};
    ok = ok && header_append((const family_index *const *)families, count, selection->request->l2, &header, err) &&
         export_put(&header, out, err);
    text_free(&header);
    for (size_t i = 0; i < count; i++) {
        family_index_free(families[i]);
    }
    free(families);
    return ok;
}
