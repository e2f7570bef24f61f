#include "tuner/check/plan_check.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/chars.h"
#include "kernels/compile/signature.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

void plan_check_free(plan_check *plan_check) {
    free(plan_check->mistakes.items);
    free(plan_check->warnings.items);
    free(plan_check->seen.items);
}

static bool remember(plan_check *plan_check, const char *key, size_t length, bool *is_new, error *err) {
    digest added = digest_of(key, length);
    *is_new = true;
    for (size_t i = 0; *is_new && i < plan_check->seen.count; i++) {
        *is_new = !digest_equal(&plan_check->seen.items[i], &added);
    }
    return !*is_new || array_push(&plan_check->seen, added, err);
}

static bool list_in(mistake_list *list, const checked_plan *checked, error finding, error *err) {
    if (checked->config) {
        config_blame(checked->problem.family, checked->config, &finding);
    }
    shape_blame(checked->problem.family, &checked->problem.shape, &finding);
    return array_push(list, finding, err);
}

static bool note_once(plan_check *plan_check, mistake_list *list, const checked_plan *checked, error finding,
                      error *err) {
    bool is_new = false;
    return remember(plan_check, finding.message, strlen(finding.message), &is_new, err) &&
           (!is_new || list_in(list, checked, finding, err));
}

bool plan_check_note(plan_check *plan_check, const checked_plan *checked, error mistake, error *err) {
    return note_once(plan_check, &plan_check->mistakes, checked, mistake, err);
}

static int base_length(const plan_kernel *kernel) {
    return (int)strcspn(kernel->name, "<");
}

/* Every word that stands before a parenthesis, soon after a __global__, may be the name of a kernel. */
static void offer_kernels(const char *content, suggestion *guess) {
    for (const char *at = content; (at = strstr(at, "__global__"));) {
        const char *end = at + strcspn(at, "{;");
        for (; at < end; at += MAX(string_word_length(at), 1)) {
            char word[FAMILY_MAX_NAME + 1];
            size_t length = string_word_length(at);
            if (length > 0 && length < sizeof word && at[length + strspn(at + length, " ")] == '(') {
                string_copy(word, length + 1, at);
                suggestion_offer(guess, word);
            }
        }
    }
}

/* Warnings can be long, and would crowd the cause out of a message. */
static const char *from_first_error(const char *log) {
    const char *at = strstr(log, " error");
    while (at && at > log && at[-1] != '\n') {
        at--;
    }
    return at ? at : log;
}

static bool note_failure(plan_check *plan_check, const checked_plan *checked, const plan_step *step, const char *log,
                         error *err) {
    const plan_kernel *kernel = &checked->plan->kernels.items[step->launch.kernel];
    char name[FAMILY_MAX_NAME + 1];
    string_copy(name, MIN(sizeof name, (size_t)base_length(kernel) + 1), kernel->name);
    suggestion guess = {.wrong = name};
    if (!strstr(kernel->source->content, name)) {
        offer_kernels(kernel->source->content, &guess);
    }

    error mistake;
    bool is_new = false;
    error_set(&mistake, ERROR_INVALID, "%s: %s does not compile%s\n%s", step->place, name,
              guess.hint[0] ? guess.hint : ":", log);
    return remember(plan_check, log, strcspn(log, "\n"), &is_new, err) &&
           (!is_new || list_in(&plan_check->mistakes, checked, mistake, err));
}

static bool compare_arguments(plan_check *plan_check, const checked_plan *checked, const plan_step *step,
                              const signature *signature, error *err) {
    const plan_launch *launch = &step->launch;
    const plan_kernel *kernel = &checked->plan->kernels.items[launch->kernel];
    error why;
    if (signature->count != launch->argument_count) {
        error_set(&why, ERROR_INVALID, "%s: \"args\" has %zu arguments, but %.*s takes %zu", step->place,
                  launch->argument_count, base_length(kernel), kernel->name, signature->count);
        return plan_check_note(plan_check, checked, why, err);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < launch->argument_count; i++) {
        argument_fit fit = signature_compare(&signature->parameters[i], checked->plan, &launch->arguments[i], &why);
        if (fit != ARGUMENT_FITS) {
            error_prefix(&why, "%s: argument %zu of %.*s", step->place, i + 1, base_length(kernel), kernel->name);
            ok = note_once(plan_check, fit == ARGUMENT_IS_WRONG ? &plan_check->mistakes : &plan_check->warnings,
                           checked, why, err);
        }
    }
    return ok;
}

/* Reading a signature costs a compile, so a step is looked at again only when its types, or its kernel's size of
 * parameters, change. */
static bool plan_check_arguments(plan_check *plan_check, const checked_plan *checked, const plan_step *step,
                                 int parameter_bytes, error *err) {
    const plan *plan = checked->plan;
    text key = {0};
    text_printf(&key, "%p %d", (const void *)step->place, parameter_bytes);
    for (size_t i = 0; i < step->launch.argument_count; i++) {
        const plan_argument *argument = &step->launch.arguments[i];
        text_printf(&key, " %d",
                    argument->kind == ARGUMENT_POINTER ? (int)plan->buffers[argument->pointer.buffer].type : -1);
    }
    bool is_new = false;
    bool ok = text_check(&key, err) && remember(plan_check, key.data, key.length, &is_new, err);
    text_free(&key);
    if (!ok || !is_new) {
        return ok;
    }

    signature found;
    return signature_read(plan_check->compiler, &plan->kernels.items[step->launch.kernel],
                          checked->problem.gpu.compute_capability, &found, err) &&
           (!found.is_known || compare_arguments(plan_check, checked, step, &found, err));
}

static bool plan_check_constants(plan_check *plan_check, const checked_plan *checked, const plan_step *step,
                                 const binary *compiled, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < step->launch.constant_count; i++) {
        const plan_constant *constant = &step->launch.constants[i];
        cubin_variable found;
        error why;
        if (!cubin_find_variable(compiled, constant->variable, constant->bytes, &found, &why)) {
            error_prefix(&why, "%s", step->place);
            ok = plan_check_note(plan_check, checked, why, err);
        }
    }
    return ok;
}

static bool plan_check_launches(plan_check *plan_check, const checked_plan *checked, size_t kernel,
                                const binary *compiled, kernel_resources *most, error *err) {
    const compile_job *job = checked->kernels.items[kernel];
    kernel_resources used = cubin_resources(compiled);
    most->registers = MAX(most->registers, used.registers);
    most->local_bytes = MAX(most->local_bytes, used.local_bytes);

    bool ok = true;
    for (size_t i = 0; ok && i < checked->plan->steps.count; i++) {
        const plan_step *step = &checked->plan->steps.items[i];
        if (step->kind != STEP_LAUNCH || step->launch.kernel != kernel) {
            continue;
        }
        if (job->outcome != OUTCOME_OK) {
            return note_failure(plan_check, checked, step, from_first_error(job->detail), err);
        }
        most->shared_bytes = MAX(most->shared_bytes, used.shared_bytes + (int)step->launch.options[LAUNCH_SHARED]);
        ok = plan_check_arguments(plan_check, checked, step, used.parameter_bytes, err) &&
             plan_check_constants(plan_check, checked, step, compiled, err);
    }
    return ok;
}

bool plan_check_run(plan_check *plan_check, const checked_plan *checked, kernel_resources *most, error *err) {
    *most = (kernel_resources){0};
    bool ok = true;
    for (size_t i = 0; ok && i < checked->plan->kernels.count; i++) {
        binary compiled = {.symbol = ""};
        ok = (checked->kernels.items[i]->outcome != OUTCOME_OK ||
              compiler_get(plan_check->compiler, &checked->plan->kernels.items[i],
                           checked->problem.gpu.compute_capability, &compiled, err)) &&
             plan_check_launches(plan_check, checked, i, &compiled, most, err);
        binary_free(&compiled);
    }
    if (compile_batch_failure(&checked->kernels)) {
        *most = (kernel_resources){0};
    }
    return ok;
}
