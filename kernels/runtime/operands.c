#include "kernels/runtime/operands.h"

static bool check_alignment(const plan_buffer *buffer, CUdeviceptr address, size_t alignment, error *err) {
    return alignment == 0 || (address & (alignment - 1)) == 0 ||
           error_set(err, ERROR_INVALID,
                     "the buffer %s must be aligned to %zu bytes, but starts at %#llx; copy it to memory of its own",
                     buffer->name, alignment, address);
}

static bool check_operand_count(const plan *plan, size_t given, error *err) {
    size_t taken = 0;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        taken += plan->buffers[i].use == BUFFER_OPERAND;
    }
    if (given == taken) {
        return true;
    }

    text names = {0};
    for (size_t i = 0; i < plan->buffer_count; i++) {
        if (plan->buffers[i].use == BUFFER_OPERAND) {
            text_printf(&names, "%s%s", names.length > 0 ? ", " : "", plan->buffers[i].name);
        }
    }
    error_set(err, ERROR_INVALID, "it takes %zu buffers (%s), not %zu", taken, text_string(&names), given);
    text_free(&names);
    return false;
}

bool operands_place(const plan *plan, void *const *operands, size_t count, CUdeviceptr *buffers, error *err) {
    TRY(check_operand_count(plan, operands ? count : 0, err));
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const plan_buffer *buffer = &plan->buffers[i];
        buffers[i] = buffer->use == BUFFER_OPERAND ? (CUdeviceptr)*operands++ : 0;
        if (buffer->use == BUFFER_OPERAND && buffers[i] == 0 && buffer->bytes > 0) {
            return error_set(err, ERROR_INVALID, "the buffer %s is NULL", buffer->name);
        }
        TRY(check_alignment(buffer, buffers[i], buffer->alignment, err));
    }
    return true;
}

bool operands_check_alignments(const plan *plan, const uint16_t *alignments, const CUdeviceptr *buffers, error *err) {
    for (size_t i = 0; i < plan->buffer_count; i++) {
        TRY(check_alignment(&plan->buffers[i], buffers[i], alignments[i], err));
    }
    return true;
}

bool scratch_check(const void *scratch, error *err) {
    return (uintptr_t)scratch % PLAN_SCRATCH_ALIGNMENT == 0 ||
           error_set(err, ERROR_INVALID, "scratch must be aligned to %d bytes", PLAN_SCRATCH_ALIGNMENT);
}

void scratch_place(const plan *plan, CUdeviceptr scratch, CUdeviceptr *buffers) {
    for (size_t i = 0; i < plan->buffer_count; i++) {
        if (plan->buffers[i].use == BUFFER_SCRATCH || plan->buffers[i].use == BUFFER_ZEROED_SCRATCH) {
            buffers[i] = scratch + plan->buffers[i].scratch_offset;
        }
    }
}
