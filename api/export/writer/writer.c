#include "api/export/writer/writer.h"

#include "base/chars.h"
#include "db/store/families.h"

family *export_open_family(store *store, const export_request *request, const char *name, error *err) {
    if (request->revision) {
        return families_load_revision(store, name, request->revision, err);
    }
    if (!request->family_origins) {
        return families_load(store, name, err);
    }
    int position = string_index(name, request->families, request->family_count);
    return families_open(store, position >= 0 ? request->family_origins[position] : name, err);
}

bool export_put(const text *text, FILE *out, error *err) {
    return text_write(text, out, "the export", err);
}
