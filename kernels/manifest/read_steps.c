/* Lists of steps: their kinds, nesting and order. */
#include "kernels/manifest/read_ranks.h"

enum {
    MAX_DEPTH = 32
};

#define ANY_STEP " let if source macros lane"
#define ANY_OPERATION ANY_STEP " id after"

/* A step's kind is that of the first of these marks that it has. */
static const struct {
    const char *mark;
    step_kind kind;
    const char *what;
    const char *keys;
} kinds[] = {
    {"kernel", STEP_LAUNCH, "a launch",
     "kernel grid block args constants cluster" LAUNCH_OPTIONS(LAUNCH_OPTION_KEY) ANY_OPERATION},
    {"call", STEP_CALL, "a call", "call args setup" ANY_OPERATION},
    {"pointers", STEP_LAUNCH, "a pointers step", "pointers to count stride" ANY_OPERATION},
    {"memset", STEP_MEMSET, "a memset", "memset value count" ANY_OPERATION},
    {"copy", STEP_COPY, "a copy", "copy to count" ANY_OPERATION},
    {"all_gather", STEP_COLLECTIVE, "an all-gather", "all_gather to count counts" ANY_OPERATION},
    {"all_reduce", STEP_COLLECTIVE, "an all-reduce", "all_reduce to count op" ANY_OPERATION},
    {"reduce_scatter", STEP_COLLECTIVE, "a reduce-scatter", "reduce_scatter to count op" ANY_OPERATION},
    {"broadcast", STEP_COLLECTIVE, "a broadcast", "broadcast to count root" ANY_OPERATION},
    {"for", STEP_LOOP, "a loop", "for in steps" ANY_STEP},
    {"steps", STEP_GROUP, "a group", "steps" ANY_STEP},
};

/* The ids of one list of steps and those inside it. */
typedef struct {
    const char *names[FAMILY_MAX_STEP_IDS];
    const json_t *awaited_at[FAMILY_MAX_STEP_IDS];
    bool given[FAMILY_MAX_STEP_IDS];
    size_t count;
} step_ids;

static bool read_list(reader *reader, const json_t *list, const step_context *context, step_ids *ids,
                      step_list *result);

/* 0 on failure. */
static size_t number_id(const reader *reader, const json_t *node, const char *name, step_ids *ids) {
    int found = string_index(name, ids->names, ids->count);
    if (found >= 0) {
        return (size_t)found + 1;
    }
    if (ids->count == FAMILY_MAX_STEP_IDS) {
        return reader_fail(reader, node, "a plan has at most %d different ids", FAMILY_MAX_STEP_IDS);
    }
    ids->names[ids->count++] = name;
    return ids->count;
}

static bool read_order(const reader *reader, const json_t *node, step_ids *ids, step *step) {
    const char *id = NULL;
    const char **after = NULL;
    if (!reader_string(reader, node, "id", &id) || !reader_strings(reader, node, "after", &after, &step->after_count)) {
        return false;
    }
    if (step->after_count > STEP_MAX_AFTER) {
        return reader_fail(reader, node, "a step comes after at most %d others", STEP_MAX_AFTER);
    }

    for (size_t i = 0; i < step->after_count; i++) {
        if (!(step->after[i] = number_id(reader, node, after[i], ids))) {
            return false;
        }
        ids->awaited_at[step->after[i] - 1] = reader_place(reader, node, "after");
    }
    if (id && (step->id = number_id(reader, node, id, ids))) {
        ids->given[step->id - 1] = true;
    }
    return !id || step->id;
}

static bool read_loop_head(const reader *reader, const json_t *node, step_context *context, step *step) {
    const char *variable = "";
    TRY(reader_require(reader, node, "a loop", "in") && reader_require(reader, node, "a loop", "steps"));
    TRY(reader_expr(reader, node, "in", context->names, &step->turns));
    TRY(reader_string(reader, node, "for", &variable) && reader_new_name(reader, node, variable, context->names));
    return scope_add_local(&context->names, variable, &step->variable_slot, reader->arena, reader->err) ||
           reader_locate(reader, node);
}

static bool read_body(reader *reader, const json_t *node, const step_context *context, step_ids *ids, step *step) {
    json_t *inner = NULL;
    switch (step->kind) {
    case STEP_LAUNCH:
        return (json_object_get(node, "kernel") ? read_launch : read_pointer_table)(reader, node, context,
                                                                                    &step->launch);
    case STEP_CALL:
        return read_call(reader, node, context, &step->launch);
    case STEP_MEMSET:
        return read_pointer(reader, json_object_get(node, "memset"), context, &step->to) &&
               reader_expr(reader, node, "value", context->names, &step->byte);
    case STEP_COPY:
        return reader_require(reader, node, "a copy", "to") &&
               read_pointer(reader, json_object_get(node, "copy"), context, &step->from) &&
               read_pointer(reader, json_object_get(node, "to"), context, &step->to);
    case STEP_COLLECTIVE:
        return read_collective(reader, node, context, step);
    default:
        return reader_member(reader, node, "steps", JSON_ARRAY, &inner) &&
               read_list(reader, inner, context, ids, &step->steps);
    }
}

static bool read_kind(const reader *reader, const json_t *node, step *step) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (json_object_get(node, kinds[i].mark)) {
            step->kind = kinds[i].kind;
            return reader_object(reader, node, kinds[i].what, kinds[i].keys);
        }
    }
    return reader_fail(reader, node,
                       "a step is an object with \"kernel\", \"call\", \"memset\", \"copy\", \"for\" or \"steps\", "
                       "or a collective such as \"all_reduce\"");
}

static bool note_place(const reader *reader, const json_t *node, step *step) {
    text place = {0};
    text_printf(&place, "%s:%d", reader->file_name, document_line(reader->document, node));
    step->place = text_check(&place, reader->err) ? arena_string(reader->arena, place.data, reader->err) : NULL;
    text_free(&place);
    return step->place != NULL;
}

static bool read_step(reader *reader, const json_t *node, step_context context, step_ids *ids, step *step) {
    if (++context.depth > MAX_DEPTH) {
        return reader_fail(reader, node, "steps are nested more than %d deep", MAX_DEPTH);
    }
    TRY(read_kind(reader, node, step) && note_place(reader, node, step));
    TRY(step->kind != STEP_LOOP || read_loop_head(reader, node, &context, step));
    TRY(reader_definitions(reader, node, "let", &context.names));
    TRY(reader_string(reader, node, "source", &context.source_path));
    TRY(read_macros(reader, node, context.names, &context.macros));

    TRY(reader_expr(reader, node, "if", context.names, &step->condition));
    TRY(reader_expr(reader, node, "lane", context.names, &step->lane));
    TRY(reader_expr(reader, node, "count", context.names, &step->count));
    return read_order(reader, node, ids, step) && read_body(reader, node, &context, ids, step);
}

static bool read_list(reader *reader, const json_t *list, const step_context *context, step_ids *ids,
                      step_list *result) {
    step *steps = arena_new(reader->arena, step, json_array_size(list), reader->err);
    *result = (step_list){steps, json_array_size(list)};

    bool ok = steps != NULL;
    for (size_t i = 0; ok && i < result->count; i++) {
        ok = reader_recover(reader, read_step(reader, json_array_get(list, i), *context, ids, &steps[i]));
    }
    return ok;
}

static bool check_ids_exist(const reader *reader, const step_ids *ids) {
    for (size_t i = 0; i < ids->count; i++) {
        if (ids->given[i]) {
            continue;
        }
        suggestion guess = {.wrong = ids->names[i]};
        for (size_t j = 0; j < ids->count; j++) {
            suggestion_offer(&guess, ids->given[j] ? ids->names[j] : "");
        }
        return reader_fail(reader, ids->awaited_at[i], "no step has the id \"%s\"%s", ids->names[i], guess.hint);
    }
    return true;
}

bool read_steps(reader *reader, const json_t *object, const char *key, bool for_verification, step_list *result) {
    json_t *list = NULL;
    step_context context = {.names = reader->names, .for_verification = for_verification};
    step_ids ids = {0};
    size_t earlier_mistakes = reader_mistake_count(reader); /* A step that is given up on may have had an id. */
    TRY(reader_member(reader, object, key, JSON_ARRAY, &list));
    TRY(reader_string(reader, reader->root, "source", &context.source_path));
    TRY(!list || read_list(reader, list, &context, &ids, result));
    return reader_mistake_count(reader) > earlier_mistakes || reader_recover(reader, check_ids_exist(reader, &ids));
}
