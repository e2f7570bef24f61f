#include "api/export/writer/writer.h"

#include "base/chars.h"
#include "db/lookup/fewer_configs.h"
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

family_index *export_build_index(const export_selection *selection, family *family, error *err) {
    const export_request *request = selection->request;
    family_index *index = family_index_build(selection->store, family, &selection->gpus, err);
    if (!index || request->max_configs == 0) {
        return index;
    }

    ranking *by_l2 = index->by_link[request->interconnect] ? index->by_link[request->interconnect] : index->rankings;
    if (!ranking_keep_best(&by_l2[request->l2], request->max_configs, &index->arena, err)) {
        family_index_free(index);
        return NULL;
    }
    if (request->notes) {
        text_printf(request->notes, "%s\n", by_l2[request->l2].limit_note);
    }
    return index;
}

bool export_put(const text *text, FILE *out, error *err) {
    return text_write(text, out, "the export", err);
}
