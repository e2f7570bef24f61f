// Prints the plans that exported steps build, as steps_code_test.c prints the tuner's own. That test writes plans.h.
#include "plans.h"

using namespace tuner_standalone_1;

static void print_pointer(Pointer pointer) {
    std::printf(" %zu+%zu", pointer.buffer, pointer.offset);
}

static void print_numbers(const int64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        std::printf(" %lld", static_cast<long long>(numbers[i]));
    }
}

static void print_launch(const Step &step) {
    std::printf(" %s", plain(step.kernel).c_str());
    for (const Extents &sizes : {step.grid, step.block, step.cluster}) {
        print_numbers(sizes.data(), sizes.size());
    }
    print_numbers(&step.shared_bytes, 1);
    std::printf(" %d%d%d%d", step.cooperative, step.persistent, step.early, step.urgent);

    for (const Argument &given : step.arguments) {
        if (given.kind == Argument::SCALAR) {
            std::printf(" %.17g", given.scalar.real);
        } else {
            print_pointer(given.pointer);
        }
        print_numbers(given.extents.data(), given.extents.size());
    }
}

int main() {
    for (const Variant &variant : variants) {
        Plan plan;
        for (size_t i = 0; i < std::size(variant.slots); i++) {
            plan.slots[i].scalar = variant.slots[i];
        }
        try {
            variant.build(plan);
        } catch (const Refusal &) {
            std::puts("refused");
            continue;
        }

        for (const Buffer &buffer : plan.buffers) {
            std::printf("%s %zu\n", buffer.name, buffer.bytes);
        }
        for (const Step &step : plan.steps) {
            std::printf("%d lane %zu %d", step.kind, step.lane, step.awaited);
            for (size_t earlier : step.waits) {
                std::printf(" after %zu", earlier);
            }
            if (step.kind == Step::LAUNCH) {
                print_launch(step);
            } else {
                print_pointer(step.to);
                std::printf(" %zu %d", step.bytes, step.byte);
            }
            std::puts("");
        }
    }
}
