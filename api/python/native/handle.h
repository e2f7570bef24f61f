/* The types Handle, a tuner_results, and Plan, a tuner_plan. Every call of libtuner lets other threads run. */
#ifndef API_PYTHON_NATIVE_HANDLE_H
#define API_PYTHON_NATIVE_HANDLE_H

#include "api/python/native/module.h"

extern const PyType_Spec handle_spec;
extern const PyType_Spec plan_spec;

/* From a dict of ints and floats, whose keys the result borrows. A failure here, and below, sets an exception. */
bool read_scalars(PyObject *dict, tuner_scalar scalars[MAX_SCALARS], size_t *count);

/* tuner_run on a Plan. Scratch, if the call has any, is of the plan's size. */
bool plan_queue(PyObject *plan, tuner_call *call);

#endif
