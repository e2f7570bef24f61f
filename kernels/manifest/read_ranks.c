#include "kernels/manifest/read_ranks.h"

static bool forbid_rank(const reader *reader, const json_t *node, const char *what, const expr *formula) {
    return !formula || !(expr_uses(formula) & (slot_range(SLOT_RANK, 1) | slot_range(SLOT_GIVEN_COUNTS, 1))) ||
           reader_fail(reader, node, "%s depends on rank or counts, but must follow from the shape alone", what);
}

static bool adopt_world(const reader *reader, const json_t *node) {
    family *family = reader->family;
    int found = family_find_dimension(family, "world");
    dimension *world = found < 0 ? NULL : &family->dimensions[found];
    if (!world || world->choices || world->min < 1 || world->max > FAMILY_MAX_RANKS) {
        return reader_fail(reader, node, "a family with ranks needs the dimension \"world\": {\"max\": %d} or less",
                           FAMILY_MAX_RANKS);
    }
    world->exact = true;
    family->ranks.exist = true;
    family->ranks.world_dimension = (size_t)found;
    return true;
}

/* The manifest's counts are those to tune at; an application's take their place. */
static bool read_counts(reader *reader, const json_t *node) {
    rank_layout *ranks = &reader->family->ranks;
    const scope *names = reader->names;
    const scope *both = NULL;
    const expr *tuned = NULL;
    TRY(reader_require(reader, node, "\"ranks\"", "counts"));
    TRY(reader_require(reader, node, "\"ranks\"", "total"));
    TRY(reader_definitions(reader, node, "let", &names));
    TRY(reader_expr(reader, node, "counts", names, &tuned));
    TRY(reader_expr(reader, node, "total", names, &ranks->total));
    TRY(reader_new_name(reader, node, "counts", reader->names));

    TRY(scope_add_slot(&both, "given", SLOT_GIVEN_COUNTS, reader->arena, reader->err));
    TRY(scope_add_definition(&both, "tuned", tuned, reader->arena, reader->err));
    TRY(ranks->counts = expr_parse("given if given else tuned", both, reader->arena, reader->err));
    return scope_add_definition(&reader->names, "counts", ranks->counts, reader->arena, reader->err);
}

static bool read_layout(reader *reader, const json_t *node) {
    TRY(reader_object(reader, node, "\"ranks\"", "counts total let"));
    TRY(adopt_world(reader, node));
    TRY(json_object_size(node) == 0 || read_counts(reader, node));
    TRY(reader_new_name(reader, node, "rank", reader->names));
    return scope_add_slot(&reader->names, "rank", SLOT_RANK, reader->arena, reader->err);
}

bool read_ranks(reader *reader) {
    const json_t *node = json_object_get(reader->root, "ranks");
    bool ok = !node || read_layout(reader, node);
    reader->shape_names = reader->names;
    return ok;
}

static bool require_ranks(const reader *reader, const json_t *node, const char *what) {
    return reader->family->ranks.exist ||
           reader_fail(reader, node, "%s needs a family that spans GPUs: add \"ranks\": {}", what);
}

bool read_nccl(const reader *reader) {
    family *family = reader->family;
    const json_t *node = json_object_get(reader->root, "nccl");
    bool ok = !node || (require_ranks(reader, node, "\"nccl\"") &&
                        reader_object(reader, node, "\"nccl\"", "min_ctas max_ctas protocol algorithm"));
    for (size_t i = 0; ok && node && i < NCCL_SETTING_COUNT; i++) {
        ok = reader_expr(reader, node, nccl_setting_names[i], reader->names, &family->ranks.nccl[i]) &&
             forbid_rank(reader, node, nccl_setting_names[i], family->ranks.nccl[i]);
    }
    for (size_t i = 0; ok && i < family->constraint_count + family->prune_count; i++) {
        const char *key = i < family->constraint_count ? "constraints" : "prune";
        ok = forbid_rank(reader, reader_place(reader, reader->root, key), "a constraint",
                         family->constraints[i].condition);
    }
    return ok;
}

static bool read_reduction(const reader *reader, const json_t *node, reduction *result) {
    const char *name = reduction_names[REDUCTION_SUM];
    if (!reader_string(reader, node, "op", &name)) {
        return false;
    }
    int found = string_index(name, reduction_names, REDUCTION_COUNT);
    *result = (reduction)found;
    return found >= 0 || reader_fail(reader, node, "op must be sum, prod, max, min or avg, not \"%s\"", name);
}

bool read_collective(const reader *reader, const json_t *node, const step_context *context, step *step) {
    step_collective *collective = &step->collective;
    while (!json_object_get(node, collective_names[collective->kind])) {
        collective->kind++;
    }

    const char *name = collective_names[collective->kind];
    TRY(require_ranks(reader, node, name));
    TRY(reader_require(reader, node, name, "to"));
    TRY(read_pointer(reader, json_object_get(node, name), context, &step->from));
    TRY(read_pointer(reader, json_object_get(node, "to"), context, &step->to));
    TRY(reader_expr(reader, node, "counts", context->names, &collective->counts));
    TRY(reader_expr(reader, node, "root", context->names, &collective->root));
    TRY(read_reduction(reader, node, &collective->reduction));
    return !step->count || !collective->counts || reader_fail(reader, node, "give count or counts, not both");
}
