/*
 * Gives a tuned constant its value where the source defines it, so that nothing else of that name is touched: not a
 * template parameter, not a local of another function, and not a word in CUB.
 */
#ifndef KERNELS_SOURCE_CONSTANTS_H
#define KERNELS_SOURCE_CONSTANTS_H

#include "kernels/model/source.h"
#include "kernels/source/outline.h"

/* Where a value stands in one of a source's files. */
typedef struct {
    size_t file; /* For source_file. */
    size_t offset;
    size_t length;
} constant_site;

/* How a source takes a value for a name. */
typedef struct {
    ARRAY(constant_site) sites; /* Several where #if or #undef choose among definitions. */
    bool needs_macro;           /* It may be left undefined, and expects -DNAME=VALUE. */
    bool is_macro;              /* It is that, or a #define, and so libraries see it too. */
    bool is_used;               /* If not, no value makes any difference. */
} constant_binding;

/* Options of the compiler. The last `macro_count` are "-DNAME=VALUE", for tuned constants. */
typedef struct {
    const char *const *items;
    size_t count;
    size_t macro_count;
} option_list;

/*
 * `name` is "NB", or "factor::NB" for the one inside a function, class or namespace. Fails with ERROR_INVALID if it
 * could mean several. Free the sites even on failure.
 */
bool constant_bind(const source *source, const char *name, option_list options, constant_binding *result, error *err);

/* One variant's view of a source. Its text is the same for all values, and every line keeps its number. */
typedef struct {
    source source; /* With a macro of ours at each site. It has the original's digest. */
    option_list options;
} specialized_source;

/* The result borrows from the source and the options, and lives in `memory`. */
bool source_specialize(const source *source, option_list options, arena *memory, specialized_source *result,
                       error *err);

/* Whether a macro's name says that the toolkit's headers must see it, as NDEBUG's does. */
bool macro_is_for_toolkit(const char *name);

#endif
