#include <stdlib.h>

#include "api/export/header/export_header.h"
#include "api/export/header/header.h"

bool export_write_header(const export_selection *selection, FILE *out, error *err) {
    const export_request *request = selection->request;
    size_t count = selection->families.count;
    family_index **families = calloc(count + 1, sizeof(void *));
    if (!families) {
        return error_out_of_memory(err);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        family *family = export_open_family(selection->store, request, selection->families.names[i], err);
        families[i] = family ? export_build_index(selection, family, err) : NULL;
        ok = families[i] != NULL;
    }

    text header = {0};
    ok = ok &&
         header_append_over((const family_index *const *)families, count, request->l2, request->interconnect, &header,
                            err) &&
         export_put(&header, out, err);
    text_free(&header);
    for (size_t i = 0; i < count; i++) {
        family_index_free(families[i]);
    }
    free(families);
    return ok;
}
