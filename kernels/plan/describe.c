#include "kernels/plan/describe.h"

#include <inttypes.h>

void plan_describe_buffer(const plan *plan, size_t index, text *out) {
    const buffer *given = &plan->family->buffers[index];
    const plan_buffer *sized = &plan->buffers[index];
    text_printf(out, "%s: %s[%zu] %s%s", given->name, element_name(sized->type), sized->count,
                buffer_role_names[given->role], given->zeroed ? " zeroed" : "");
}

static void describe_numbers(const char *label, const int64_t *numbers, size_t count, text *out) {
    text_printf(out, " %s=", label);
    for (size_t i = 0; i < count; i++) {
        text_printf(out, "%s%" PRId64, i > 0 ? "x" : "", numbers[i]);
    }
}

static void describe_extents(const char *label, const int64_t extents[3], text *out) {
    size_t count = 3;
    while (count > 1 && extents[count - 1] == 1) {
        count--;
    }
    describe_numbers(label, extents, count, out);
}

static void describe_pointer(const plan *plan, plan_pointer pointer, text *out) {
    text_append(out, plan->family->buffers[pointer.buffer].name);
    if (pointer.offset_bytes > 0) {
        text_printf(out, "+%zu", pointer.offset_bytes / element_size(plan->buffers[pointer.buffer].type));
    }
}

static void describe_argument(const plan *plan, const plan_argument *argument, text *out) {
    const plan_tensor *tensor = argument->tensor;
    switch (argument->kind) {
    case ARGUMENT_POINTER:
        describe_pointer(plan, argument->pointer, out);
        break;
    case ARGUMENT_SCALAR:
        text_printf(out, "%s ", element_name(argument->type));
        value_format(argument->scalar, out);
        break;
    case ARGUMENT_BOOL:
        value_format(argument->scalar, out);
        break;
    case ARGUMENT_STRUCT:
        text_append(out, "{");
        for (size_t i = 0; i < argument->member_count; i++) {
            text_append(out, i > 0 ? ", " : "");
            describe_argument(plan, &argument->members[i], out);
        }
        text_printf(out, "}:%zu", argument->bytes);
        break;
    case ARGUMENT_TENSOR_MAP:
        text_append(out, "tensor_map[");
        describe_pointer(plan, argument->pointer, out);
        describe_numbers("extents", tensor->extents, tensor->rank, out);
        describe_numbers("strides", tensor->strides, tensor->rank - 1, out);
        describe_numbers("box", tensor->box, tensor->rank, out);
        text_printf(out, " swizzle=%" PRId64 "]", tensor->swizzle_bytes);
        break;
    }
}

static void describe_call(const plan *plan, const plan_launch *launch, text *out) {
    const plan_kernel *kernel = &plan->kernels.items[launch->kernel];
    text_printf(out, "%s%s(", kernel->is_launcher ? "call " : "", kernel->name);
    for (size_t i = 0; i < launch->argument_count; i++) {
        text_append(out, i > 0 ? ", " : "");
        describe_argument(plan, &launch->arguments[i], out);
    }
    text_append(out, ")");

    for (size_t i = kernel->option_count - kernel->macro_count; i < kernel->option_count; i++) {
        if (i >= plan->option_count || kernel->options[i] != plan->options[i]) {
            text_printf(out, " %s", kernel->options[i]);
        }
    }
}

static void describe_launch(const plan *plan, const plan_launch *launch, text *out) {
    describe_call(plan, launch, out);
    describe_extents("grid", launch->grid, out);
    describe_extents("block", launch->block, out);
    if (launch->cluster[0] > 1 || launch->cluster[1] > 1 || launch->cluster[2] > 1) {
        describe_extents("cluster", launch->cluster, out);
    }
    for (size_t i = 0; i < LAUNCH_OPTION_COUNT; i++) {
        if (launch->options[i] && launch_options[i].is_flag) {
            text_printf(out, " %s", launch_options[i].key);
        } else if (launch->options[i]) {
            describe_numbers(launch_options[i].key, &launch->options[i], 1, out);
        }
    }
    for (size_t i = 0; i < launch->constant_count; i++) {
        text_printf(out, " constant %s=", launch->constants[i].variable);
        describe_pointer(plan, launch->constants[i].from, out);
    }
}

void plan_describe_terms(const plan *plan, const plan_collective *collective, text *out) {
    text_printf(out, " %s[%zu", element_name(collective->type), collective->counts[0]);
    for (int i = 1; i < plan->world && !collective_is_even(collective, plan->world); i++) {
        text_printf(out, ",%zu", collective->counts[i]);
    }
    text_append(out, "]");

    if (collective_reduces(collective)) {
        text_printf(out, " op=%s", reduction_names[collective->reduction]);
    } else if (collective->kind == COLLECTIVE_BROADCAST) {
        text_printf(out, " root=%d", collective->root);
    }
}

static void describe_collective(const plan *plan, const plan_step *step, text *out) {
    text_printf(out, "%s(", collective_names[step->collective.kind]);
    describe_pointer(plan, step->from, out);
    text_append(out, " to ");
    describe_pointer(plan, step->to, out);
    text_append(out, ")");
    plan_describe_terms(plan, &step->collective, out);

    const nccl_settings *nccl = &plan->nccl;
    if (nccl->min_ctas > 0) {
        text_printf(out, " min_ctas=%d", nccl->min_ctas);
    }
    if (nccl->max_ctas > 0) {
        text_printf(out, " max_ctas=%d", nccl->max_ctas);
    }
    text_printf(out, "%s%s%s%s", nccl->protocol[0] ? " protocol=" : "", nccl->protocol,
                nccl->algorithm[0] ? " algorithm=" : "", nccl->algorithm);
}

void plan_describe_step(const plan *plan, size_t index, text *out) {
    const plan_step *step = &plan->steps.items[index];
    if (step->kind == STEP_LAUNCH) {
        describe_launch(plan, &step->launch, out);
    } else if (step->kind == STEP_CALL) {
        describe_call(plan, &step->launch, out);
    } else if (step->kind == STEP_COLLECTIVE) {
        describe_collective(plan, step, out);
    } else {
        text_append(out, step->kind == STEP_MEMSET ? "memset(" : "copy(");
        if (step->kind == STEP_MEMSET) {
            text_printf(out, "%d", step->byte);
        } else {
            describe_pointer(plan, step->from, out);
        }
        text_append(out, " to ");
        describe_pointer(plan, step->to, out);
        text_printf(out, ") bytes=%zu", step->bytes);
    }

    if (step->lane > 0) {
        text_printf(out, " lane=%d", step->lane);
    }
    for (size_t i = 0; i < step->wait_count; i++) {
        text_printf(out, "%s%zu", i == 0 ? " after=" : ",", step->waits[i] + 1);
    }
}
