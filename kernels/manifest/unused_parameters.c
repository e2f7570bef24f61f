/* Finds the parameters on which nothing that a variant runs depends. Tuning one would pick a winner by noise. */
#include "kernels/manifest/read_launch.h"

static slot_set uses_of(const expr *formula) {
    return formula ? expr_uses(formula) : 0;
}

static slot_set list_uses(expr_list list) {
    slot_set uses = 0;
    for (size_t i = 0; i < list.count; i++) {
        uses |= uses_of(list.items[i]);
    }
    return uses;
}

static slot_set argument_uses(const step_argument *arguments, size_t count) {
    slot_set uses = 0;
    for (size_t i = 0; i < count; i++) {
        const step_argument *given = &arguments[i];
        uses |= uses_of(given->pointer.offset) | uses_of(given->scalar) | list_uses(given->values);
        uses |= argument_uses(given->members, given->member_count);
    }
    return uses;
}

static bool add_macro_uses(reader *reader, const source *source, const macro *macros, size_t count, slot_set *uses) {
    for (size_t i = 0; i < count; i++) {
        macro_effect effect;
        TRY(bind_macro(reader, source, macros[i].name, &effect));
        *uses |= effect.is_used ? expr_uses(macros[i].value) : 0;
    }
    return true;
}

static bool add_launch_uses(reader *reader, const step_launch *launch, slot_set *uses) {
    *uses |= list_uses(launch->grid) | list_uses(launch->block) | list_uses(launch->cluster);
    *uses |= argument_uses(launch->arguments, launch->argument_count);
    for (const name_piece *piece = launch->name; piece; piece = piece->next) {
        *uses |= uses_of(piece->argument);
    }
    for (size_t i = 0; i < LAUNCH_OPTION_COUNT; i++) {
        *uses |= uses_of(launch->options[i]);
    }
    for (size_t i = 0; i < launch->constant_count; i++) {
        *uses |= uses_of(launch->constants[i].from.offset);
    }

    const family *family = reader->family;
    return add_macro_uses(reader, launch->source, launch->macros, launch->macro_count, uses) &&
           add_macro_uses(reader, launch->source, family->macros, family->macro_count, uses);
}

static bool add_step_uses(reader *reader, step_list steps, slot_set *uses) {
    for (size_t i = 0; i < steps.count; i++) {
        const step *given = &steps.items[i];
        *uses |= uses_of(given->condition) | uses_of(given->lane) | uses_of(given->turns);
        *uses |= uses_of(given->from.offset) | uses_of(given->to.offset) | uses_of(given->count) | uses_of(given->byte);
        *uses |= uses_of(given->collective.counts) | uses_of(given->collective.root);
        TRY(!given->launch.source || add_launch_uses(reader, &given->launch, uses));
        TRY(add_step_uses(reader, given->steps, uses));
    }
    return true;
}

bool find_unused_parameters(reader *reader) {
    family *family = reader->family;
    slot_set uses = 0;
    TRY(add_step_uses(reader, family->steps, &uses));
    for (size_t i = 0; i < NCCL_SETTING_COUNT; i++) {
        uses |= uses_of(family->ranks.nccl[i]);
    }
    for (size_t i = 0; i < family->buffer_count; i++) {
        const buffer *given = &family->buffers[i];
        uses |= uses_of(given->type) | list_uses((expr_list){given->extents, given->extent_count});
    }

    for (size_t i = 0; family->steps.count > 0 && i < family->parameter_count; i++) {
        bool is_unused = family->parameters[i].value_count > 1 && !(uses & slot_range(SLOT_FIRST_PARAMETER + i, 1));
        family->unused_parameters |= (uint64_t)is_unused << i;
    }
    return true;
}
