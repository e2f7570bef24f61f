/* tuner._native: libtuner for Python, on the stable ABI. tuner/_native.pyi describes what it offers. */
#ifndef API_PYTHON_NATIVE_MODULE_H
#define API_PYTHON_NATIVE_MODULE_H

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>

#include "api/c/tuner.h"

/* As many as a manifest can have. */
enum {
    MAX_BUFFERS = 64,
    MAX_SCALARS = 16
};

typedef struct {
    PyObject *error; /* TunerError */
    PyTypeObject *plan_type;
} module_state;

/* Of an instance of one of the module's types, none of which can be subclassed. */
static inline module_state *state_of(PyObject *object) {
    return PyType_GetModuleState(Py_TYPE(object));
}

/* Ends the deallocation of such an instance. */
static inline void free_instance(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}

#endif
