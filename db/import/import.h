/* Reads JSON Lines exports into the database, where their winners arrive as challengers. See docs/database.md. */
#ifndef DB_IMPORT_IMPORT_H
#define DB_IMPORT_IMPORT_H

#include <jansson.h>
#include <stdio.h>

#include "db/store/store.h"

enum {
    LINES_FORMAT = 3
};

/* Of what was not known before. */
typedef struct {
    int64_t winners_adopted;
    int64_t winners_rejected;
    int64_t decisions;
    int64_t trials;
    int64_t reports;
    int64_t other_code; /* Winners that are kept for a revision which is not the current one. */
} import_summary;

/* Reads the first record only, to tell whether this is an export at all. `name` opens every message. */
bool import_recognise(FILE *in, const char *name, error *err);

/* All or nothing, and a repeat changes nothing. It adds to the summary. */
bool import_read(store *store, FILE *in, const char *name, import_summary *summary, error *err);

/* The same for a server, whose current revision only its own command moves back. */
bool import_upload(store *store, FILE *in, const char *name, import_summary *summary, error *err);

/*
 * import_read from memory, of the lines that the filter wants, or with NULL of all. A line that is passed over must
 * hold one record. The content has a NUL after it, and is changed only for the time of the call.
 */
typedef bool import_filter(const char *line, void *context);
bool import_lines(store *store, char *content, size_t size, const char *name, import_filter *filter, void *context,
                  error *err);

/* Appends a line about the winners of other code, if there are any. */
void import_summary_describe(const import_summary *summary, text *out);

json_t *import_summary_json(const import_summary *summary);
void import_summary_add(import_summary *summary, const json_t *json);

#endif
