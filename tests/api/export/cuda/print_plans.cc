// Prints the plans that the pasted planner makes of exported families. family_data_test.c writes plans.h.
#include "plans.h"

int main() {
    using namespace exported;
    for (const sample &each : samples) {
        bindings names = {};
        std::copy_n(each.slots.items, each.slots.count, names.slots);

        error err;
        text printed = {};
        print_plan(plan_evaluate(each.spec, &names, &err), &printed);
        fputs(printed.data, stdout);
    }
}
