#include "db/lookup/gpus.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/chars.h"
#include "db/lookup/rule.h"
#include "db/lookup/shipped.h"
#include "db/store/entities.h"

#define SEPARATORS " -_"

bool gpus_load(store *store, gpu_list *result, error *err) {
    rows rows = sql_rows(
        store, SQL_PLAIN("SELECT name, sm_count, compute_capability, shared_memory_limit FROM gpus ORDER BY 1, 2"),
        err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        ok = array_push(result, row_gpu(&rows, 0), err);
    }
    return rows_close(&rows) && ok;
}

bool gpus_add_shipped(gpu_list *gpus, error *err) {
    if (gpus->has_shipped) {
        return true;
    }
    gpus->has_shipped = true;

    gpu_list added = {0};
    store *shipped = shipped_open(err);
    bool ok = shipped && gpus_load(shipped, &added, err);
    store_close(shipped);
    for (size_t i = 0; ok && i < added.count; i++) {
        if (gpus_position(gpus, added.items[i].name, added.items[i].sm_count) < 0) {
            ok = array_push(gpus, added.items[i], err);
            gpus->shipped_count += ok;
        }
    }
    free(added.items);
    return ok;
}

gpu_list gpus_own(const gpu_list *gpus) {
    return (gpu_list){.items = gpus->items, .count = gpus->count - gpus->shipped_count};
}

/* Moves *word to the start of the next word, and gives its length: 0 at the end. */
static size_t find_word(const char **word) {
    *word += strspn(*word, SEPARATORS);
    return strcspn(*word, SEPARATORS);
}

static bool has_word(const char *name, const char *word, size_t word_length) {
    for (size_t length = 0; (length = find_word(&name)) > 0; name += length) {
        if (length == word_length && strncasecmp(name, word, length) == 0) {
            return true;
        }
    }
    return false;
}

static bool abbreviates(const char *typed, const char *name) {
    size_t length = find_word(&typed);
    if (length == 0 || has_word("NVIDIA Tesla Quadro", typed, length)) {
        return false;
    }
    for (; (length = find_word(&typed)) > 0; typed += length) {
        if (!has_word(name, typed, length)) {
            return false;
        }
    }
    return true;
}

typedef struct {
    const char *typed;
    int sm_count;
    bool whole; /* Some model has this very name, so no other is meant. */
} description;

static description describe(const gpu_list *gpus, const char *typed, int sm_count) {
    description result = {typed, sm_count, false};
    for (size_t i = 0; i < gpus->count; i++) {
        result.whole |= tuner_same_name(typed, gpus->items[i].name) != 0;
    }
    return result;
}

static bool fits(const description *wanted, const gpu_model *gpu) {
    return tuner_agree(wanted->sm_count, gpu->sm_count) &&
           (wanted->whole ? tuner_same_name(wanted->typed, gpu->name) != 0 : abbreviates(wanted->typed, gpu->name));
}

static void append_model(const gpu_model *gpu, const char *separator, text *out) {
    text_printf(out, "%s\"%s\" (%d SMs)", separator, gpu->name, gpu->sm_count);
}

static bool fail_ambiguous(const gpu_list *gpus, const description *wanted, error *err) {
    text candidates = {0};
    for (size_t i = 0; i < gpus->count; i++) {
        if (fits(wanted, &gpus->items[i])) {
            append_model(&gpus->items[i], candidates.length > 0 ? " or " : "", &candidates);
        }
    }
    error_set(err, ERROR_INVALID, "\"%s\" could be %s; give %s", wanted->typed, text_string(&candidates),
              wanted->whole ? "the SM count too" : "the whole name");
    text_free(&candidates);
    return error_blame(err, "gpu");
}

static bool find_among(const gpu_list *gpus, const char *typed, int sm_count, const gpu_model **found, error *err) {
    description wanted = describe(gpus, typed, sm_count);
    *found = NULL;
    for (size_t i = 0; i < gpus->count; i++) {
        if (!fits(&wanted, &gpus->items[i])) {
            continue;
        }
        if (*found) {
            return fail_ambiguous(gpus, &wanted, err);
        }
        *found = &gpus->items[i];
    }
    return true;
}

bool gpus_find(const gpu_list *gpus, const char *typed, int sm_count, const gpu_model **found, error *err) {
    gpu_list own = gpus_own(gpus);
    return find_among(&own, typed, sm_count, found, err) && (*found || find_among(gpus, typed, sm_count, found, err));
}

bool gpus_require(const gpu_list *gpus, const char *typed, int sm_count, const gpu_model **found, error *err) {
    if (!gpus_find(gpus, typed, sm_count, found, err)) {
        return false;
    }
    if (*found) {
        return true;
    }

    text known = {0};
    gpus_describe(gpus, &known);
    error_set(err, ERROR_NOT_FOUND, "\"%s\" is none of the GPU models here: %s", typed, text_string(&known));
    text_free(&known);
    return error_blame(err, "gpu");
}

/* A whole name stands for all its SM counts. */
static bool mark_meant(const gpu_list *gpus, const char *typed, bool *meant, error *err) {
    description wanted = describe(gpus, typed, 0);
    const gpu_model *found = NULL;
    if (!wanted.whole && !gpus_require(gpus, typed, 0, &found, err)) {
        return false;
    }
    for (size_t i = 0; i < gpus->count; i++) {
        meant[i] |= found ? found == &gpus->items[i] : fits(&wanted, &gpus->items[i]);
    }
    return true;
}

bool gpus_keep(gpu_list *gpus, const char *const *names, size_t name_count, error *err) {
    if (name_count == 0) {
        return true;
    }
    bool *meant = calloc(gpus->count + 1, sizeof *meant);
    bool ok = meant || error_out_of_memory(err);
    for (size_t i = 0; ok && i < name_count; i++) {
        ok = mark_meant(gpus, names[i], meant, err);
    }

    size_t kept = 0;
    size_t first_shipped = gpus_own(gpus).count;
    for (size_t i = 0; ok && i < gpus->count; i++) {
        if (meant[i]) {
            gpus->items[kept++] = gpus->items[i];
        } else if (i >= first_shipped) {
            gpus->shipped_count--;
        }
    }
    gpus->count = ok ? kept : gpus->count;
    free(meant);
    return ok;
}

int gpus_position(const gpu_list *gpus, const char *name, int sm_count) {
    for (size_t i = 0; i < gpus->count; i++) {
        if (gpus->items[i].sm_count == sm_count && string_equal(gpus->items[i].name, name)) {
            return (int)i;
        }
    }
    return -1;
}

void gpus_describe(const gpu_list *gpus, text *out) {
    for (size_t i = 0; i < gpus->count; i++) {
        append_model(&gpus->items[i], i > 0 ? ", " : "", out);
    }
    text_append(out, gpus->count == 0 ? "none" : "");
}
