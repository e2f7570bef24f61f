#include <stdlib.h>

#include "api/export/cuda/export_cuda.h"
#include "api/export/cuda/standalone.h"
#include "base/chars.h"
#include "db/store/families.h"

typedef ARRAY(family_index *) family_index_list;

bool export_check_sources(const export_request *request, bool format_holds_sources, error *err) {
    if (format_holds_sources && !request->family_origins) {
        error_set(err, ERROR_USAGE, "a server hands out no sources; import its jsonl, and export %s from that",
                  request->format);
        return error_blame(err, "format");
    }
    if (request->card.compute_capability && !format_holds_sources) {
        return error_set(err, ERROR_USAGE, "--cc goes with --format cuda");
    }
    return request->shape_count == 0 || (format_holds_sources && request->family_count == 1) ||
           error_set(err, ERROR_USAGE, "--shape goes with --format cuda or submission, and one --family");
}

/* Where the sources are: as the family was typed, if it was. */
static const char *origin_of(const export_request *request, const char *name) {
    int position = string_index(name, request->families, request->family_count);
    return position >= 0 ? request->family_origins[position] : name;
}

/* Every kernel is compiled for every capability in the file, so a shipped model must not bring in another. */
static bool is_served(const export_selection *selection, const gpu_model *gpu) {
    const export_request *request = selection->request;
    if (request->card.compute_capability) {
        return gpu->compute_capability == request->card.compute_capability;
    }

    gpu_list own = gpus_own(&selection->gpus);
    bool served = own.count == 0 || request->gpu_count > 0;
    for (size_t i = 0; i < own.count; i++) {
        served |= own.items[i].compute_capability == gpu->compute_capability;
    }
    return served;
}

static bool list_served(const export_selection *selection, gpu_list *result, error *err) {
    const gpu_list *all = &selection->gpus;
    result->has_shipped = all->has_shipped;
    for (size_t i = 0; i < all->count; i++) {
        const gpu_model *gpu = &all->items[i];
        if (is_served(selection, gpu)) {
            TRY(array_push(result, *gpu, err));
            result->shipped_count += i >= gpus_own(all).count;
        } else if (selection->request->gpu_count > 0) {
            return error_set(err, ERROR_USAGE, "%s has compute capability %d.%d, so --cc would leave it out", gpu->name,
                             gpu->compute_capability / 10, gpu->compute_capability % 10);
        }
    }
    const gpu_model *card = &selection->request->card;
    return result->count > 0 || !card->compute_capability || array_push(result, *card, err);
}

/* One that has only results is passed over, unless it was asked for. */
static bool add_family(const export_selection *selection, const char *name, family_index_list *families, error *err) {
    family *opened = families_open_sources(selection->store, origin_of(selection->request, name), err);
    if (!opened) {
        return err->code == ERROR_NOT_FOUND && selection->request->family_count == 0;
    }

    family_index *added = export_build_index(selection, opened, err);
    bool ok = added && array_push(families, added, err);
    if (!ok) {
        family_index_free(added);
    }
    return ok;
}

bool export_write_cuda(const export_selection *selection, FILE *out, error *err) {
    const export_request *request = selection->request;
    family_index_list families = {0};
    export_selection served = *selection;
    served.gpus = (gpu_list){0};
    bool ok = list_served(selection, &served.gpus, err);
    for (size_t i = 0; ok && i < selection->families.count; i++) {
        ok = add_family(&served, selection->families.names[i], &families, err);
    }

    text file = {0};
    ok = ok &&
         standalone_append((const family_index *const *)families.items, families.count, request->l2, request->shapes,
                           request->shape_count, &file, err) &&
         export_put(&file, out, err);
    text_free(&file);
    for (size_t i = 0; i < families.count; i++) {
        family_index_free(families.items[i]);
    }
    free(families.items);
    free(served.gpus.items);
    return ok;
}
