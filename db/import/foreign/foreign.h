/*
 * Other tuners' results: T4, Kernel Tuner's caches and Kernel Launcher's wisdom. Each is rewritten as the JSON Lines
 * that import.h reads, so it reaches a database or a server as any export does. See docs/formats.md.
 */
#ifndef DB_IMPORT_FOREIGN_FOREIGN_H
#define DB_IMPORT_FOREIGN_FOREIGN_H

#include <stdio.h>

#include "base/text.h"

typedef enum {
    BEST_BY_NAME,
    BEST_IS_LOWEST,
    BEST_IS_HIGHEST
} objective_direction;

/* Each string may be NULL. */
typedef struct {
    const char *family; /* In place of the file's. */
    const char *gpu;    /* Where the file has none. */
    const char *shape;  /* Likewise: "x=4096,y=4096". */
    objective_direction direction;
} import_hints;

/*
 * Tells the format by the content, which may be gzipped, and writes its results to `out`. An export of tuner's own
 * passes through. Each warning is appended as a line. `name` opens every message.
 */
bool foreign_convert(FILE *in, const char *name, const import_hints *hints, FILE *out, text *warnings, error *err);

#endif
