#include "tuner/check/plan_check.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/chars.h"
#include "kernels/compile/signature.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/source/outline.h"

void plan_check_free(plan_check *check) {
    free(check->mistakes.items);
    free(check->warnings.items);
    map_free(&check->seen);
}

static bool remember(plan_check *check, const char *key, size_t length, bool *is_new, error *err) {
    *is_new = !map_has(&check->seen, key, length);
    return map_put(&check->seen, key, length, NULL, err);
}

static bool list_in(mistake_list *list, const checked_plan *checked, error finding, error *err) {
    if (checked->config) {
        config_blame(checked->problem.family, checked->config, &finding);
    }
    shape_blame(checked->problem.family, &checked->problem.shape, &finding);
    return array_push(list, finding, err);
}

static bool note_once(plan_check *check, mistake_list *list, const checked_plan *checked, error finding, error *err) {
    bool is_new = false;
    return remember(check, finding.message, strlen(finding.message), &is_new, err) &&
           (!is_new || list_in(list, checked, finding, err));
}

bool plan_check_note(plan_check *check, const checked_plan *checked, error mistake, error *err) {
    return note_once(check, &check->mistakes, checked, mistake, err);
}

static int base_length(const plan_kernel *kernel) {
    return (int)strcspn(kernel->name, "<");
}

static void offer_functions(const plan_kernel *kernel, suggestion *guess) {
    outline found;
    bool is_read = outline_read(kernel->source->content, &found, &(error){0});
    for (size_t i = 0; is_read && i < found.functions.count; i++) {
        const function_definition *function = &found.functions.items[i];
        char name[FAMILY_MAX_NAME + 1];
        snprintf(name, sizeof name, "%.*s", (int)function->name.length, function->name.start);
        suggestion_offer(guess, function->is_kernel != kernel->is_launcher ? name : "");
    }
    outline_free(&found);
}

static bool note_failure(plan_check *check, const checked_plan *checked, const plan_step *step, const char *log,
                         error *err) {
    const plan_kernel *kernel = &checked->plan->kernels.items[step->launch.kernel];
    char name[FAMILY_MAX_NAME + 1];
    string_copy(name, MIN(sizeof name, (size_t)base_length(kernel) + 1), kernel->name);
    suggestion guess = {.wrong = name};
    if (!strstr(kernel->source->content, name)) {
        offer_functions(kernel, &guess);
    }

    error mistake;
    bool is_new = false;
    error_set(&mistake, ERROR_INVALID, "%s: %s does not compile%s\n%s", step->place, name,
              guess.hint[0] ? guess.hint : ":", log);
    return remember(check, log, strcspn(log, "\n"), &is_new, err) &&
           (!is_new || list_in(&check->mistakes, checked, mistake, err));
}

static bool compare_arguments(plan_check *check, const checked_plan *checked, const plan_step *step,
                              const signature *signature, error *err) {
    const plan_launch *launch = &step->launch;
    const plan_kernel *kernel = &checked->plan->kernels.items[launch->kernel];
    error why;
    if (signature->count != launch->argument_count) {
        error_set(&why, ERROR_INVALID, "%s: \"args\" has %zu arguments, but %.*s takes %zu%s", step->place,
                  launch->argument_count, base_length(kernel), kernel->name, signature->count,
                  kernel->is_launcher ? " besides streams and handles" : "");
        return plan_check_note(check, checked, why, err);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < launch->argument_count; i++) {
        argument_fit fit = signature_compare(&signature->parameters[i], checked->plan, &launch->arguments[i], &why);
        if (fit != ARGUMENT_FITS) {
            error_prefix(&why, "%s: argument %zu of %.*s", step->place, i + 1, base_length(kernel), kernel->name);
            ok = note_once(check, fit == ARGUMENT_IS_WRONG ? &check->mistakes : &check->warnings, checked, why, err);
        }
    }
    return ok;
}

/* Reading a signature costs a compile, so a step is looked at again only when its types, or its kernel's size of
 * parameters, change. */
static bool check_arguments(plan_check *check, const checked_plan *checked, const plan_step *step, int parameter_bytes,
                            error *err) {
    const plan *plan = checked->plan;
    text key = {0};
    text_printf(&key, "%p %d", (const void *)step->place, parameter_bytes);
    for (size_t i = 0; i < step->launch.argument_count; i++) {
        const plan_argument *argument = &step->launch.arguments[i];
        text_printf(&key, " %d",
                    argument->kind == ARGUMENT_POINTER ? (int)plan->buffers[argument->pointer.buffer].type : -1);
    }
    bool is_new = false;
    bool ok = text_check(&key, err) && remember(check, key.data, key.length, &is_new, err);
    text_free(&key);
    if (!ok || !is_new) {
        return ok;
    }

    signature found;
    return signature_read(check->compiler, &plan->kernels.items[step->launch.kernel],
                          checked->problem.gpu.compute_capability, &found, err) &&
           (!found.is_known || compare_arguments(check, checked, step, &found, err));
}

static bool check_constants(plan_check *check, const checked_plan *checked, const plan_step *step,
                            const binary *compiled, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < step->launch.constant_count; i++) {
        const plan_constant *constant = &step->launch.constants[i];
        cubin_variable found;
        error why;
        if (!cubin_find_variable(compiled, constant->variable, constant->bytes, &found, &why)) {
            error_prefix(&why, "%s", step->place);
            ok = plan_check_note(check, checked, why, err);
        }
    }
    return ok;
}

static bool check_launches(plan_check *check, const checked_plan *checked, size_t kernel, const binary *compiled,
                           kernel_resources *most, error *err) {
    const compile_job *job = checked->kernels.items[kernel];
    bool is_launcher = checked->plan->kernels.items[kernel].is_launcher;
    kernel_resources used = is_launcher ? (kernel_resources){0} : cubin_resources(compiled);
    most->registers = MAX(most->registers, used.registers);
    most->local_bytes = MAX(most->local_bytes, used.local_bytes);

    bool ok = true;
    for (size_t i = 0; ok && i < checked->plan->steps.count; i++) {
        const plan_step *step = &checked->plan->steps.items[i];
        if ((step->kind != STEP_LAUNCH && step->kind != STEP_CALL) || step->launch.kernel != kernel) {
            continue;
        }
        if (job->outcome != OUTCOME_OK) {
            return note_failure(check, checked, step, job->detail, err);
        }
        most->shared_bytes = MAX(most->shared_bytes, used.shared_bytes + (int)step->launch.options[LAUNCH_SHARED]);
        ok = check_arguments(check, checked, step, used.parameter_bytes, err) &&
             check_constants(check, checked, step, compiled, err);
    }
    return ok;
}

bool plan_check_run(plan_check *check, const checked_plan *checked, kernel_resources *most, error *err) {
    *most = (kernel_resources){0};
    bool ok = true;
    for (size_t i = 0; ok && i < checked->plan->kernels.count; i++) {
        binary compiled = {.symbol = ""};
        ok = (checked->kernels.items[i]->outcome != OUTCOME_OK ||
              compiler_get(check->compiler, &checked->plan->kernels.items[i], checked->problem.gpu.compute_capability,
                           &compiled, err)) &&
             check_launches(check, checked, i, &compiled, most, err);
        binary_free(&compiled);
    }
    if (compile_batch_failure(&checked->kernels)) {
        *most = (kernel_resources){0};
    }
    return ok;
}
