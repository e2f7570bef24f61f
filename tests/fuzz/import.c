/*
 * A file for `tuner import`: an export, T4, a Kernel Tuner cache or wisdom, gzipped or not. What is taken must change
 * nothing the second time, and must leave a database that can be exported, and imported from that again.
 */
#include "db/import/import.h"

#include <stdlib.h>

#include "api/export/export.h"
#include "base/chars.h"
#include "db/import/foreign/foreign.h"
#include "db/store/families.h"
#include "tests/fuzz/target.h"

typedef struct {
    char *bytes;
    size_t size;
} file;

static FILE *read_from(file file) {
    FILE *in = fmemopen(file.bytes, file.size, "r");
    require(in);
    return in;
}

static FILE *write_to(file *file) {
    FILE *out = open_memstream(&file->bytes, &file->size);
    require(out);
    return out;
}

static bool convert(file given, const import_hints *hints, file *lines, error *err) {
    FILE *in = read_from(given);
    FILE *out = write_to(lines);
    text warnings = {0};
    bool ok = foreign_convert(in, "file", hints, out, &warnings, err);
    text_free(&warnings);
    fclose(out);
    fclose(in);
    return ok;
}

static bool import(store *store, file lines, import_summary *summary, error *err) {
    FILE *in = read_from(lines);
    *summary = (import_summary){0};
    bool ok = import_read(store, in, "file", summary, err);
    fclose(in);
    return ok;
}

/* Of the families that the file brought, since loading the installed ones would take most of the time. */
static bool export(store *store, const char *format, bool trials, file *result, error *err) {
    catalog installed;
    catalog all;
    require_ok(catalog_list(&installed, err) && families_list(store, &all, err), *err);
    export_request request = {.format = format, .trials = trials, .families = all.names};
    for (size_t i = 0; i < all.count; i++) {
        if (string_index(all.names[i], installed.names, installed.count) < 0) {
            all.names[request.family_count++] = all.names[i];
        }
    }

    FILE *out = write_to(result);
    bool ok = export_write(store, &request, out, err);
    fclose(out);
    catalog_free(&all);
    catalog_free(&installed);
    return ok;
}

static void take(store *first, store *second, file lines) {
    error err = {0};
    import_summary added;
    if (!accepted(import(first, lines, &added, &err), err)) {
        return;
    }
    require_ok(import(first, lines, &added, &err), err);
    require(added.winners_adopted + added.decisions + added.trials + added.reports == 0);

    file exported;
    require_ok(export(first, "jsonl", true, &exported, &err) && import(second, exported, &added, &err), err);
    free(exported.bytes);

    static const char *const formats[] = {"header", "csv", "t4"};
    for (size_t i = 0; i < COUNT_OF(formats) && added.trials + added.decisions > 0; i++) {
        accepted(export(first, formats[i], i > 0, &exported, &err), err);
        free(exported.bytes);
    }
}

/* Opening a database costs more than most inputs, so two are kept, and rolled back. */
static void take_and_forget(file lines) {
    static store *stores[2];
    error err;
    for (size_t i = 0; i < 2; i++) {
        require_ok(stores[i] || (stores[i] = store_open(NULL, STORE_MEMORY, &err)), err);
        require_ok(store_begin(stores[i], STORE_WRITE, &err), err);
    }
    take(stores[0], stores[1], lines);
    store_end(stores[0], false, &err);
    store_end(stores[1], false, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const import_hints hints[] = {{0}, {"hinted", "Card", "x=64,layout=chw", BEST_IS_HIGHEST}};
    file given = {target_string(data, size), size};
    bool converted = false;
    for (size_t i = 0; i < 2 && !converted; i++) {
        error err = {0};
        file lines;
        converted = accepted(convert(given, &hints[i], &lines, &err), err);
        if (converted) {
            take_and_forget(lines);
        }
        free(lines.bytes);
    }
    free(given.bytes);
    return 0;
}
