#include "api/c/scratch.h"

#include <sys/param.h>

#include "api/c/tuner.h"

static void place(const plan *plan, bool zeroed, scratch_layout *layout) {
    for (size_t i = 0; i < plan->family->buffer_count; i++) {
        const buffer *given = &plan->family->buffers[i];
        if (given->role == ROLE_SCRATCH && given->zeroed == zeroed) {
            layout->offsets[i] = layout->bytes;
            layout->bytes += roundup(plan->buffers[i].bytes, (size_t)TUNER_SCRATCH_ALIGNMENT);
        }
    }
}

scratch_layout scratch_lay_out(const plan *plan) {
    scratch_layout layout = {0};
    place(plan, true, &layout);
    layout.zeroed_bytes = layout.bytes;
    place(plan, false, &layout);
    return layout;
}
