#include "api/python/native/handle.h"

#include <string.h>

typedef struct {
    PyObject ob_base;
    tuner_results *results; /* NULL once it is closed. */
    int users;              /* Threads that are inside libtuner. The GIL guards it. */
} handle_object;

typedef struct {
    PyObject ob_base;
    handle_object *handle;
    tuner_plan *plan;
} plan_object;

/* One call of libtuner, made without the GIL. */
typedef struct {
    handle_object *handle;
    PyThreadState *thread;
    tuner_error failure;
} library_call;

static bool check_open(const handle_object *handle) {
    if (!handle->results) {
        PyErr_SetString(PyExc_ValueError, "these results are closed");
    }
    return handle->results != NULL;
}

static bool begin_call(handle_object *handle, library_call *call) {
    if (!check_open(handle)) {
        return false;
    }
    handle->users++;
    call->handle = handle;
    call->thread = PyEval_SaveThread();
    return true;
}

static bool end_call(library_call *call, tuner_status status) {
    PyEval_RestoreThread(call->thread);
    call->handle->users--;
    if (status != TUNER_OK) {
        PyObject *kind = status == TUNER_ERROR_INVALID ? PyExc_ValueError : state_of(&call->handle->ob_base)->error;
        PyErr_Format(kind, "%s", call->failure.message); /* It replaces bytes that are not UTF-8. */
    }
    return status == TUNER_OK;
}

static PyObject *take_string(char *string) {
    PyObject *taken = PyUnicode_DecodeUTF8(string, (Py_ssize_t)strlen(string), "replace");
    tuner_free(string);
    return taken;
}

bool read_scalars(PyObject *dict, tuner_scalar scalars[MAX_SCALARS], size_t *count) {
    PyObject *name = NULL;
    PyObject *number = NULL;
    *count = 0;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &name, &number); ++*count) {
        bool is_integer = PyLong_Check(number);
        if (*count == MAX_SCALARS || !(is_integer || PyFloat_Check(number))) {
            PyErr_Format(PyExc_TypeError, "the scalar %S is one too many, or no int or float", name);
            return false;
        }

        tuner_scalar *scalar = &scalars[*count];
        *scalar = is_integer ? (tuner_scalar){.kind = TUNER_SCALAR_INTEGER, .value.integer = PyLong_AsLongLong(number)}
                             : (tuner_scalar){.kind = TUNER_SCALAR_REAL, .value.real = PyFloat_AsDouble(number)};
        if (PyErr_Occurred() || !PyArg_Parse(name, "s", &scalar->name)) {
            return false;
        }
    }
    return true;
}

bool plan_queue(PyObject *plan, tuner_call *call) {
    const plan_object *self = (plan_object *)plan;
    library_call running;
    if (!begin_call(self->handle, &running)) {
        return false;
    }
    call->size = sizeof *call;
    call->scratch_bytes = call->scratch ? tuner_plan_scratch_bytes(self->plan) : 0;
    return end_call(&running, tuner_run(self->plan, call, &running.failure));
}

static int to_address(PyObject *number, void *address) {
    *(void **)address = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

static PyObject *plan_run(PyObject *self, PyObject *arguments) {
    void *buffers[MAX_BUFFERS];
    tuner_scalar scalars[MAX_SCALARS];
    tuner_call call = {.buffers = buffers, .scalars = scalars};
    PyObject *addresses = NULL;
    PyObject *dict = NULL;
    int waits = 0;
    bool ok = PyArg_ParseTuple(arguments, "O!O!O&O&p", &PyList_Type, &addresses, &PyDict_Type, &dict, to_address,
                               &call.stream, to_address, &call.scratch, &waits) &&
              read_scalars(dict, scalars, &call.scalar_count);
    for (Py_ssize_t i = 0; ok && i < PyList_Size(addresses) && i < MAX_BUFFERS; i++) {
        ok = to_address(PyList_GetItem(addresses, i), &buffers[call.buffer_count++]);
    }
    call.flags = waits ? TUNER_WAIT : 0;
    return ok && plan_queue(self, &call) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *plan_json(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    const plan_object *self = (plan_object *)object;
    return check_open(self->handle) ? PyUnicode_FromString(tuner_plan_json(self->plan)) : NULL;
}

static void plan_free(PyObject *self) {
    Py_DECREF(((plan_object *)self)->handle);
    free_instance(self);
}

const PyType_Spec plan_spec = {
    .name = "tuner._native.Plan",
    .basicsize = sizeof(plan_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots =
        (PyType_Slot[]){
            {Py_tp_dealloc, plan_free},
            {Py_tp_methods,
             (PyMethodDef[]){{"json", plan_json, METH_NOARGS, NULL}, {"run", plan_run, METH_VARARGS, NULL}, {0}}},
            {0},
        },
};

static PyObject *handle_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    const char *path = NULL;
    handle_object *self = PyArg_ParseTuple(arguments, "|y", &path) ? PyObject_New(handle_object, type) : NULL;
    if (!self) {
        return NULL;
    }

    self->users = 1;
    library_call call = {.handle = self, .thread = PyEval_SaveThread()};
    if (!end_call(&call, tuner_open(path, &self->results, &call.failure))) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static PyObject *handle_close(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    handle_object *self = (handle_object *)object;
    if (self->users > 0) {
        return PyErr_Format(state_of(object)->error, "cannot close results while another thread is using them");
    }

    tuner_results *results = self->results;
    self->results = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tuner_close(results);
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static PyObject *handle_check_server(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    handle_object *self = (handle_object *)object;
    library_call call;
    bool ok = begin_call(self, &call) && end_call(&call, tuner_check_server(self->results, &call.failure));
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *handle_reload(PyObject *object, PyObject *arguments) {
    handle_object *self = (handle_object *)object;
    const char *family = NULL;
    library_call call;
    bool ok = PyArg_ParseTuple(arguments, "y", &family) && begin_call(self, &call) &&
              end_call(&call, tuner_reload(self->results, family, &call.failure));
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *handle_lookup(PyObject *object, PyObject *arguments) {
    handle_object *self = (handle_object *)object;
    const char *family = NULL;
    const char *shape = NULL;
    const char *options = NULL;
    char *json = NULL;
    library_call call;
    bool ok = PyArg_ParseTuple(arguments, "yss", &family, &shape, &options) && begin_call(self, &call) &&
              end_call(&call, tuner_lookup(self->results, family, shape, options, &json, &call.failure));
    return ok ? take_string(json) : NULL;
}

static PyObject *handle_signature(PyObject *object, PyObject *arguments) {
    handle_object *self = (handle_object *)object;
    const char *family = NULL;
    const char *options = NULL;
    char *json = NULL;
    library_call call;
    bool ok = PyArg_ParseTuple(arguments, "ys", &family, &options) && begin_call(self, &call) &&
              end_call(&call, tuner_signature(self->results, family, options, &json, &call.failure));
    return ok ? take_string(json) : NULL;
}

static PyObject *handle_prepare(PyObject *object, PyObject *arguments) {
    handle_object *self = (handle_object *)object;
    const char *family = NULL;
    const char *shape = NULL;
    const char *options = NULL;
    tuner_plan *prepared = NULL;
    library_call call;
    bool ok = PyArg_ParseTuple(arguments, "yss", &family, &shape, &options) && begin_call(self, &call) &&
              end_call(&call, tuner_prepare(self->results, family, shape, options, &prepared, &call.failure));

    plan_object *plan = ok ? PyObject_New(plan_object, state_of(object)->plan_type) : NULL;
    if (plan) {
        plan->handle = (handle_object *)Py_NewRef(object);
        plan->plan = prepared;
    }
    return (PyObject *)plan;
}

/* Freeing a handle does not close it: a CUDA graph may still hold its kernels. */
const PyType_Spec handle_spec = {
    .name = "tuner._native.Handle",
    .basicsize = sizeof(handle_object),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots =
        (PyType_Slot[]){
            {Py_tp_new, handle_new},
            {Py_tp_dealloc, free_instance},
            {Py_tp_methods,
             (PyMethodDef[]){
                 {"close", handle_close, METH_NOARGS, NULL},
                 {"check_server", handle_check_server, METH_NOARGS, NULL},
                 {"reload", handle_reload, METH_VARARGS, NULL},
                 {"lookup", handle_lookup, METH_VARARGS, NULL},
                 {"signature", handle_signature, METH_VARARGS, NULL},
                 {"prepare", handle_prepare, METH_VARARGS, NULL},
                 {0},
             }},
            {0},
        },
};
