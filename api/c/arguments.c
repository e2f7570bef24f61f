#include "api/c/arguments.h"

#include <string.h>

#include "kernels/compile/signature.h"

static bool check_launch(const signature *taken, const plan *plan, const plan_launch *launch, error *err) {
    const char *name = plan->kernels.items[launch->kernel].name;
    int length = (int)strcspn(name, "<");
    if (taken->count != launch->argument_count) {
        return error_set(err, ERROR_INVALID, "\"args\" has %zu arguments, but %.*s takes %zu", launch->argument_count,
                         length, name, taken->count);
    }

    for (size_t i = 0; i < launch->argument_count; i++) {
        error why;
        if (signature_compare(&taken->parameters[i], plan, &launch->arguments[i], &why) == ARGUMENT_IS_WRONG) {
            return error_set(err, ERROR_INVALID, "argument %zu of %.*s: %s", i + 1, length, name, why.message);
        }
    }
    return true;
}

bool arguments_check(const compiler *given, const plan *plan, int compute_capability, error *err) {
    compiler guarded = *given;
    guarded.guards_signals = true;
    for (size_t kernel = 0; kernel < plan->kernels.count; kernel++) {
        signature taken;
        TRY(signature_read(&guarded, &plan->kernels.items[kernel], compute_capability, &taken, err));
        for (size_t i = 0; taken.is_known && i < plan->steps.count; i++) {
            const plan_step *step = &plan->steps.items[i];
            bool is_its = (step->kind == STEP_LAUNCH || step->kind == STEP_CALL) && step->launch.kernel == kernel;
            TRY(!is_its || check_launch(&taken, plan, &step->launch, err));
        }
    }
    return true;
}
