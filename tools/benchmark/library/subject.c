#include "tools/benchmark/library/subject.h"

#include "base/chars.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

static bool follow_answer(subject *subject, const problem *problem, error *err) {
    json_t *description = json_loads(tuner_plan_json(subject->prepared), 0, NULL);
    const json_t *answer = json_object_get(description, "answer");
    if (json_is_true(json_object_get(answer, "verified"))) {
        subject->stored_us = json_number_value(json_object_get(json_object_get(answer, "measured"), "time_us"));
    }

    config chosen;
    bool ok = config_from_json(problem->family, json_object_get(answer, "config"), &chosen, err) &&
              (subject->plan = plan_build(problem, &chosen, &problem->family->steps, err));
    json_decref(description);
    return ok;
}

bool subject_open(tuner_results *results, const device *device, const family *family, const shape *shape,
                  subject *result, error *err) {
    *result = (subject){.device = device};
    result->call = (tuner_call){.size = sizeof(tuner_call), .buffers = result->operands, .stream = device->stream};
    shape_format(family, shape, &result->shape);

    tuner_error failure;
    if (tuner_prepare(results, family->name, text_string(&result->shape), NULL, &result->prepared, &failure)) {
        return error_set(err, ERROR_SYSTEM, "%s", failure.message);
    }

    bool ok = follow_answer(result, &(problem){family, *shape, device->environment.gpu}, err);
    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        bool is_operand = buffer_is_operand(&family->buffers[i]);
        size_t bytes = is_operand || family->buffers[i].role == ROLE_SCRATCH ? result->plan->buffers[i].bytes : 0;
        ok = device_allocate(device, bytes, &result->buffers[i], err) &&
             device_set(device, result->buffers[i], 0, bytes, err);
        if (is_operand) {
            result->operands[result->call.buffer_count++] = (void *)result->buffers[i];
        }
    }
    return ok;
}

void subject_close(subject *subject) {
    for (size_t i = 0; i < COUNT_OF(subject->buffers); i++) {
        device_free(subject->device, subject->buffers[i]);
    }
    plan_free(subject->plan);
    text_free(&subject->shape);
}

bool subject_call(void *context, error *err) {
    const subject *subject = context;
    tuner_error failure;
    return tuner_run(subject->prepared, &subject->call, &failure) == TUNER_OK ||
           error_set(err, ERROR_DEVICE, "%s", failure.message);
}
