/* What the parts of the manifest reader share: the family being built, and typed access to JSON with located errors. */
#ifndef KERNELS_MANIFEST_READER_H
#define KERNELS_MANIFEST_READER_H

#include "base/chars.h"
#include "base/document.h"
#include "base/map.h"
#include "kernels/manifest/manifest.h"
#include "kernels/model/step.h"
#include "kernels/source/sources.h"

typedef struct {
    family *family;
    arena *arena;
    const document *document;
    const char *file_name;
    json_t *root;
    source_finder finder;
    const scope *names; /* The GPU, dimensions, parameters, scalars and definitions read so far. */
    error *err;
    const scope *shape_names; /* The GPU and the dimensions alone. */
    mistake_list *mistakes;   /* NULL to stop at the first. */
    map bound_macros;         /* What bind_macro has found out. */
} reader;

/* Sets an error at the line of `node`, or adds the line to one that is set. Both are false. */
#define reader_fail(reader, node, ...)                                                                                 \
    (error_set((reader)->err, ERROR_INVALID, __VA_ARGS__), reader_locate(reader, node))
#define reader_locate(reader, node) (document_locate((reader)->document, node, (reader)->err), error_raised())

/* Where mistakes are being listed, notes the failure of one part, and says to go on with the next. */
bool reader_recover(const reader *reader, bool ok);
size_t reader_mistake_count(const reader *reader);

/* The node to blame for a member: itself if it has a line, else its object. */
const json_t *reader_place(const reader *reader, const json_t *object, const char *key);

/* Checks that `node` is an object with no keys but those in `keys`, which spaces separate. */
bool reader_object(const reader *reader, const json_t *node, const char *what, const char *keys);
bool reader_require(const reader *reader, const json_t *object, const char *what, const char *key);

/* Each reads an optional member, and leaves the result alone when it is absent. */
bool reader_member(const reader *reader, const json_t *object, const char *key, json_type type, json_t **result);
bool reader_string(const reader *reader, const json_t *object, const char *key, const char **result);
bool reader_flag(const reader *reader, const json_t *object, const char *key, bool *result);
bool reader_strings(const reader *reader, const json_t *object, const char *key, const char ***items, size_t *count);
bool reader_integer(const reader *reader, const json_t *object, const char *key, int64_t *result);
bool reader_expr(const reader *reader, const json_t *object, const char *key, const scope *names, const expr **result);
bool reader_exprs(const reader *reader, const json_t *object, const char *key, const scope *names, expr_list *result);

/* A number, a truth value, or a string that holds an expression; `what` names it in messages. NULL on failure. */
const expr *reader_parse(const reader *reader, const json_t *node, const char *what, const scope *names);

/* Fail when the expression depends on what is not known where it is needed. NULL passes. */
bool reader_forbid_scalars(const reader *reader, const json_t *node, const char *what, const expr *expr);
bool reader_forbid_parameters(const reader *reader, const json_t *node, const char *what, const expr *expr);

/* A copy of a name that is fit for C and, unless `names` is NULL, free for use in expressions. NULL on failure. */
const char *reader_new_name(const reader *reader, const json_t *node, const char *name, const scope *names);

/* Whether it is a name with any scopes: "taps", "filters::taps". */
bool is_scoped_name(const char *name);

typedef struct {
    macro *items;
    size_t count;
} macro_list;

/* Adds the object's `macros` to a copy of the list. */
bool read_macros(const reader *reader, const json_t *object, const scope *names, macro_list *list);

/* Adds the members of `define` or `let` to a scope. */
bool reader_definitions(const reader *reader, const json_t *object, const char *key, const scope **names);

/* The sections, in the order in which they are read. */
bool read_dimensions(reader *reader);
bool read_parameters(reader *reader);
bool read_default(const reader *reader);
bool read_buffers(reader *reader);
bool read_verification(reader *reader);

/* Once all of them are read. */
bool check_family_macros(reader *reader);
bool find_unused_parameters(reader *reader);
bool write_revision(const reader *reader);

/* Leaves the result alone when the member is absent. Only verification may use `check` and `residual` buffers. */
bool read_steps(reader *reader, const json_t *object, const char *key, bool for_verification, step_list *result);
bool read_fill(const reader *reader, const json_t *object, const char *key, fill *result);
bool read_padding(const reader *reader, const json_t *object, buffer *buffer);
bool read_expected(const reader *reader, const json_t *object, const char *key, const buffer *buffer, fill *result);

/* The position of the buffer that a node names, or -1. */
int reader_find_buffer(const reader *reader, const json_t *node, const char *name);

#endif
