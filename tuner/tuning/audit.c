#include "tuner/tuning/audit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/chars.h"
#include "kernels/compile/signature.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

void audit_free(audit *audit) {
    free(audit->mistakes.items);
    free(audit->warnings.items);
    free(audit->seen.items);
}

static bool remember(audit *audit, const char *key, size_t length, bool *is_new, error *err) {
    digest added = digest_of(key, length);
    *is_new = true;
    for (size_t i = 0; *is_new && i < audit->seen.count; i++) {
        *is_new = !digest_equal(&audit->seen.items[i], &added);
    }
    return !*is_new || array_push(&audit->seen, added, err);
}

static bool list_in(mistake_list *list, const specimen *specimen, error finding, error *err) {
    if (specimen->config) {
        config_blame(specimen->problem.family, specimen->config, &finding);
    }
    shape_blame(specimen->problem.family, &specimen->problem.shape, &finding);
    return array_push(list, finding, err);
}

static bool note_once(audit *audit, mistake_list *list, const specimen *specimen, error finding, error *err) {
    bool is_new = false;
    return remember(audit, finding.message, strlen(finding.message), &is_new, err) &&
           (!is_new || list_in(list, specimen, finding, err));
}

bool audit_note(audit *audit, const specimen *specimen, error mistake, error *err) {
    return note_once(audit, &audit->mistakes, specimen, mistake, err);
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

static bool note_failure(audit *audit, const specimen *specimen, const plan_step *step, const char *log, error *err) {
    const plan_kernel *kernel = &specimen->plan->kernels.items[step->launch.kernel];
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
    return remember(audit, log, strcspn(log, "\n"), &is_new, err) &&
           (!is_new || list_in(&audit->mistakes, specimen, mistake, err));
}

static bool compare_arguments(audit *audit, const specimen *specimen, const plan_step *step, const signature *signature,
                              error *err) {
    const plan_launch *launch = &step->launch;
    const plan_kernel *kernel = &specimen->plan->kernels.items[launch->kernel];
    error why;
    if (signature->count != launch->argument_count) {
        error_set(&why, ERROR_INVALID, "%s: \"args\" has %zu arguments, but %.*s takes %zu", step->place,
                  launch->argument_count, base_length(kernel), kernel->name, signature->count);
        return audit_note(audit, specimen, why, err);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < launch->argument_count; i++) {
        argument_fit fit = signature_compare(&signature->parameters[i], specimen->plan, &launch->arguments[i], &why);
        if (fit != ARGUMENT_FITS) {
            error_prefix(&why, "%s: argument %zu of %.*s", step->place, i + 1, base_length(kernel), kernel->name);
            ok = note_once(audit, fit == ARGUMENT_IS_WRONG ? &audit->mistakes : &audit->warnings, specimen, why, err);
        }
    }
    return ok;
}

/* Reading a signature costs a compile, so a step is looked at again only when its types, or its kernel's size of
 * parameters, change. */
static bool audit_arguments(audit *audit, const specimen *specimen, const plan_step *step, int parameter_bytes,
                            error *err) {
    const plan *plan = specimen->plan;
    text key = {0};
    text_printf(&key, "%p %d", (const void *)step->place, parameter_bytes);
    for (size_t i = 0; i < step->launch.argument_count; i++) {
        const plan_argument *argument = &step->launch.arguments[i];
        text_printf(&key, " %d",
                    argument->kind == ARGUMENT_POINTER ? (int)plan->buffers[argument->pointer.buffer].type : -1);
    }
    bool is_new = false;
    bool ok = text_check(&key, err) && remember(audit, key.data, key.length, &is_new, err);
    text_free(&key);
    if (!ok || !is_new) {
        return ok;
    }

    signature found;
    return signature_read(audit->compiler, &plan->kernels.items[step->launch.kernel],
                          specimen->problem.gpu.compute_capability, &found, err) &&
           (!found.is_known || compare_arguments(audit, specimen, step, &found, err));
}

static bool audit_constants(audit *audit, const specimen *specimen, const plan_step *step, const binary *compiled,
                            error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < step->launch.constant_count; i++) {
        const plan_constant *constant = &step->launch.constants[i];
        cubin_variable found;
        error why;
        if (!cubin_find_variable(compiled, constant->variable, constant->bytes, &found, &why)) {
            error_prefix(&why, "%s", step->place);
            ok = audit_note(audit, specimen, why, err);
        }
    }
    return ok;
}

static bool audit_launches(audit *audit, const specimen *specimen, size_t kernel, const binary *compiled,
                           kernel_resources *most, error *err) {
    const compile_job *job = specimen->kernels.items[kernel];
    kernel_resources used = cubin_resources(compiled);
    most->registers = MAX(most->registers, used.registers);
    most->local_bytes = MAX(most->local_bytes, used.local_bytes);

    bool ok = true;
    for (size_t i = 0; ok && i < specimen->plan->steps.count; i++) {
        const plan_step *step = &specimen->plan->steps.items[i];
        if (step->kind != STEP_LAUNCH || step->launch.kernel != kernel) {
            continue;
        }
        if (job->outcome != OUTCOME_OK) {
            return note_failure(audit, specimen, step, from_first_error(job->detail), err);
        }
        most->shared_bytes = MAX(most->shared_bytes, used.shared_bytes + (int)step->launch.shared_bytes);
        ok = audit_arguments(audit, specimen, step, used.parameter_bytes, err) &&
             audit_constants(audit, specimen, step, compiled, err);
    }
    return ok;
}

bool audit_specimen(audit *audit, const specimen *specimen, kernel_resources *most, error *err) {
    *most = (kernel_resources){0};
    bool ok = true;
    for (size_t i = 0; ok && i < specimen->plan->kernels.count; i++) {
        binary compiled = {.symbol = ""};
        ok = (specimen->kernels.items[i]->outcome != OUTCOME_OK ||
              compiler_get(audit->compiler, &specimen->plan->kernels.items[i], specimen->problem.gpu.compute_capability,
                           &compiled, err)) &&
             audit_launches(audit, specimen, i, &compiled, most, err);
        binary_free(&compiled);
    }
    if (compile_batch_failure(&specimen->kernels)) {
        *most = (kernel_resources){0};
    }
    return ok;
}
