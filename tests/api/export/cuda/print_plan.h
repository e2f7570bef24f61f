/* A plan with all its numbers. family_data_test.c compiles this as C, and print_plans.cc beside the pasted planner. */
static void print_numbers(const int64_t *numbers, size_t count, text *out) {
    for (size_t i = 0; i < count; i++) {
        text_printf(out, " %lld", (long long)numbers[i]);
    }
}

static void print_launch(const plan *whole, const plan_launch *launch, text *out) {
    const plan_kernel *kernel = &whole->kernels.items[launch->kernel];
    text_printf(out, " %s %s", kernel->source->path, kernel->name);
    print_numbers(launch->grid, 3, out);
    print_numbers(launch->block, 3, out);
    print_numbers(launch->cluster, 3, out);
    print_numbers(launch->options, LAUNCH_OPTION_COUNT, out);
    for (size_t i = 0; i < launch->constant_count; i++) {
        text_printf(out, " %s=%zu", launch->constants[i].variable, launch->constants[i].from.buffer);
    }

    for (const plan_argument *given = launch->arguments; given < launch->arguments + launch->argument_count; given++) {
        if (given->kind == ARGUMENT_SCALAR || given->kind == ARGUMENT_BOOL) {
            text_printf(out, " %llx %.17g", (unsigned long long)given->bits, value_real(given->scalar));
        } else {
            text_printf(out, " %zu+%zu", given->pointer.buffer, given->pointer.offset_bytes);
        }
        if (given->tensor) {
            print_numbers(given->tensor->extents, given->tensor->rank, out);
            print_numbers(given->tensor->strides, given->tensor->rank, out);
            print_numbers(given->tensor->box, given->tensor->rank, out);
            print_numbers(&given->tensor->swizzle_bytes, 1, out);
        }
    }
}

static void print_plan(const plan *whole, text *out) {
    if (!whole) {
        text_append(out, "refused\n");
        return;
    }
    for (const plan_buffer *given = whole->buffers; given < whole->buffers + whole->buffer_count; given++) {
        text_printf(out, "%s %d %zu %zu\n", given->name, (int)given->use, given->bytes, given->alignment);
    }
    for (size_t i = 0; i < whole->option_count; i++) {
        text_printf(out, "%s\n", whole->options[i]);
    }

    for (const plan_step *each = whole->steps.items; each < whole->steps.items + whole->steps.count; each++) {
        text_printf(out, "%d lane %d %d", (int)each->kind, each->lane, each->awaited);
        for (size_t i = 0; i < each->wait_count; i++) {
            text_printf(out, " after %zu", each->waits[i]);
        }
        if (each->kind == STEP_LAUNCH) {
            print_launch(whole, &each->launch, out);
        } else {
            text_printf(out, " %zu+%zu %zu+%zu %zu %d", each->from.buffer, each->from.offset_bytes, each->to.buffer,
                        each->to.offset_bytes, each->bytes, each->byte);
        }
        text_append(out, "\n");
    }
}
