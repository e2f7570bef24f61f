#include "api/python/native/module.h"

#include <dlpack/dlpack.h>

#include "api/python/native/handle.h"
#include "api/python/native/warm_calls.h"

static PyObject *element_types(PyObject *module, PyObject *Py_UNUSED(nothing)) {
    (void)module;
    return PyUnicode_FromString(tuner_element_types());
}

static PyObject *parse_extent(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name = NULL;
    const char *text = NULL;
    int64_t extent = 0;
    tuner_error failure;
    if (!PyArg_ParseTuple(arguments, "ss", &name, &text)) {
        return NULL;
    }
    return tuner_parse_extent(name, text, &extent, &failure) == TUNER_OK
               ? PyLong_FromLongLong(extent)
               : PyErr_Format(PyExc_ValueError, "%s", failure.message);
}

/* The capsule is only read, so it still releases its tensor. */
static PyObject *read_dlpack(PyObject *module, PyObject *capsule) {
    (void)module;
    const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
    if (!managed) {
        return NULL;
    }

    const DLTensor *tensor = &managed->dl_tensor;
    bool is_dense = true;
    bool has_repeats = false;
    int64_t dense_stride = 1;
    for (int axis = tensor->ndim - 1; tensor->strides && axis >= 0; axis--) {
        if (tensor->shape[axis] != 1) {
            is_dense = is_dense && tensor->strides[axis] == dense_stride;
            has_repeats = has_repeats || tensor->strides[axis] == 0;
        }
        dense_stride *= tensor->shape[axis];
    }

    bool is_empty = dense_stride == 0;
    return Py_BuildValue("KNN", (unsigned long long)(uintptr_t)tensor->data + tensor->byte_offset,
                         PyBool_FromLong(is_dense || is_empty), PyBool_FromLong(has_repeats && !is_empty));
}

/* The result is borrowed from the module. */
static PyTypeObject *add_type(PyObject *module, const PyType_Spec *spec) {
    PyObject *type = PyType_FromModuleAndSpec(module, (PyType_Spec *)spec, NULL);
    bool ok = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
    Py_XDECREF(type);
    return ok ? (PyTypeObject *)type : NULL;
}

static int fill_module(PyObject *module) {
    module_state *state = PyModule_GetState(module);
    state->error = PyErr_NewExceptionWithDoc(
        "tuner.TunerError", "A failure other than a wrong argument, which is a TypeError or a ValueError.",
        PyExc_RuntimeError, NULL);
    if (!state->error || PyModule_AddObjectRef(module, "TunerError", state->error) != 0) {
        return -1;
    }
    state->plan_type = add_type(module, &plan_spec);
    return state->plan_type && add_type(module, &handle_spec) && add_type(module, &warm_calls_spec) ? 0 : -1;
}

static void free_module(void *module) {
    Py_XDECREF(((module_state *)PyModule_GetState(module))->error);
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    static PyMethodDef functions[] = {
        {"element_types", element_types, METH_NOARGS, NULL},
        {"parse_extent", parse_extent, METH_VARARGS, NULL},
        {"read_dlpack", read_dlpack, METH_O, NULL},
        {0},
    };
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, fill_module}, {0}};
    static PyModuleDef definition = {
        PyModuleDef_HEAD_INIT,  .m_name = "tuner._native", .m_size = sizeof(module_state),
        .m_methods = functions, .m_slots = slots,          .m_free = free_module,
    };
    return PyModuleDef_Init(&definition);
}
