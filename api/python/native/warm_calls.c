#include "api/python/native/warm_calls.h"

#include "api/python/native/handle.h"

typedef enum {
    SHAPE,
    DTYPE,
    DEVICE,
    KEY_ATTRIBUTE_COUNT,
    REQUIRES_GRAD = KEY_ATTRIBUTE_COUNT,
    IS_CONTIGUOUS,
    IS_NEG,
    DATA_PTR,
    ATTRIBUTE_COUNT
} attribute;

static const char *const attribute_names[ATTRIBUTE_COUNT] = {
    "shape", "dtype", "device", "requires_grad", "is_contiguous", "is_neg", "data_ptr",
};

typedef struct {
    PyObject ob_base;
    PyObject *calls;       /* A dict from keys to capsules of known_call. */
    PyObject *plain_types; /* A tuple. */
    PyObject *is_grad_enabled;
    PyObject *dense_copy;
    PyObject *mark_overwritten;
    PyObject *names[ATTRIBUTE_COUNT];
} warm_calls;

typedef struct {
    Py_ssize_t position; /* Among the caller's tensors, or -1 if it is allocated. */
    PyObject *allocate;
    int is_written;
    Py_ssize_t bytes;
    Py_ssize_t alignment;
} operand;

typedef struct {
    PyObject *description; /* The tuple from which the other members borrow. */
    PyObject *plan;
    PyObject *current_stream;
    PyObject *allocate_scratch; /* Or None. */
    size_t operand_count;
    operand operands[];
} known_call;

/* The arguments of one call, borrowed. */
typedef struct {
    PyObject *tensors[MAX_BUFFERS]; /* The inputs, and then `out`. */
    Py_ssize_t count;
    Py_ssize_t input_count;
    PyObject *shape; /* A dict, or None. */
} arguments;

static bool add_tensors(arguments *given, PyObject *sequence) {
    bool is_tuple = PyTuple_CheckExact(sequence);
    bool is_single = !is_tuple && !PyList_CheckExact(sequence);
    Py_ssize_t count = is_single ? 1 : PyObject_Size(sequence);
    if (given->count + count > MAX_BUFFERS) {
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        given->tensors[given->count++] =
            is_single ? sequence : (is_tuple ? PyTuple_GetItem : PyList_GetItem)(sequence, i);
    }
    return true;
}

/* From (inputs, shape, out). */
static bool read_arguments(PyObject *const *objects, arguments *given) {
    given->count = 0;
    given->shape = objects[1];
    if (!add_tensors(given, objects[0]) || (given->shape != Py_None && !PyDict_CheckExact(given->shape))) {
        return false;
    }
    given->input_count = given->count;
    return objects[2] == Py_None || (add_tensors(given, objects[2]) && given->count > given->input_count);
}

/* Releases the result of a call, and tells whether it was the expected singleton. */
static bool gave(PyObject *result, const PyObject *expected) {
    Py_XDECREF(result);
    return result == expected;
}

static bool has_plain_type(const warm_calls *self, PyObject *tensor) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(self->plain_types); i++) {
        if ((PyObject *)Py_TYPE(tensor) == PyTuple_GetItem(self->plain_types, i)) {
            return true;
        }
    }
    return false;
}

static bool is_plain(const warm_calls *self, PyObject *tensor) {
    return has_plain_type(self, tensor) &&
           (gave(PyObject_GetAttr(tensor, self->names[REQUIRES_GRAD]), Py_False) ||
            (!PyErr_Occurred() && gave(PyObject_CallNoArgs(self->is_grad_enabled), Py_False)));
}

/* Takes the item, which may be NULL from a call that failed. */
static bool append(PyObject *tuple, Py_ssize_t *filled, PyObject *item) {
    return item && PyTuple_SetItem(tuple, (*filled)++, item) == 0;
}

/* NULL unless every argument is plain. */
static PyObject *make_key(const warm_calls *self, const arguments *given) {
    Py_ssize_t dimension_count = given->shape == Py_None ? 0 : PyDict_Size(given->shape);
    PyObject *key = PyTuple_New(1 + 2 * dimension_count + KEY_ATTRIBUTE_COUNT * given->count);
    Py_ssize_t filled = 0;
    bool ok = key && append(key, &filled, PyLong_FromSsize_t(given->input_count));

    PyObject *name = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t at = 0; ok && dimension_count > 0 && PyDict_Next(given->shape, &at, &name, &value);) {
        ok = (PyLong_CheckExact(value) || PyUnicode_CheckExact(value)) && append(key, &filled, Py_NewRef(name)) &&
             append(key, &filled, Py_NewRef(value));
    }
    for (Py_ssize_t i = 0; ok && i < given->count; i++) {
        ok = is_plain(self, given->tensors[i]);
        for (attribute read = 0; ok && read < KEY_ATTRIBUTE_COUNT; read++) {
            ok = append(key, &filled, PyObject_GetAttr(given->tensors[i], self->names[read]));
        }
    }

    if (!ok) {
        Py_CLEAR(key);
    }
    return key;
}

/* Takes an int, which may be NULL from a call that failed. */
static bool take_address(PyObject *number, void **address) {
    *address = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    return *address || !PyErr_Occurred();
}

static bool read_address(const warm_calls *self, PyObject *tensor, void **address) {
    return tensor && take_address(PyObject_CallMethodObjArgs(tensor, self->names[DATA_PTR], NULL), address);
}

/* The tensors of a call under way, by operand. It holds a reference to each that is not NULL. */
typedef struct {
    const known_call *call;
    PyObject *tensors[MAX_BUFFERS];
    void *addresses[MAX_BUFFERS];
} placement;

/* Takes the tensor, which may be NULL from a call that failed. */
static bool place(const warm_calls *self, placement *placed, size_t index, PyObject *tensor) {
    Py_XDECREF(placed->tensors[index]);
    placed->tensors[index] = tensor;
    return read_address(self, tensor, &placed->addresses[index]);
}

static bool overlaps_written(const placement *placed, size_t index) {
    const operand *operands = placed->call->operands;
    uintptr_t start = (uintptr_t)placed->addresses[index];
    for (size_t i = 0; i < placed->call->operand_count; i++) {
        uintptr_t other = (uintptr_t)placed->addresses[i];
        if (i != index && placed->tensors[i] && operands[i].is_written &&
            start < other + (uintptr_t)operands[i].bytes && other < start + (uintptr_t)operands[index].bytes) {
            return true;
        }
    }
    return false;
}

/* Places one of the caller's tensors, and tells whether the kernels can use it where it lies. */
static bool is_usable(const warm_calls *self, placement *placed, size_t index, PyObject *tensor) {
    return gave(PyObject_CallMethodObjArgs(tensor, self->names[IS_CONTIGUOUS], NULL), Py_True) &&
           gave(PyObject_CallMethodObjArgs(tensor, self->names[IS_NEG], NULL), Py_False) &&
           place(self, placed, index, Py_NewRef(tensor)) && placed->addresses[index] &&
           ((uintptr_t)placed->addresses[index] & (uintptr_t)(placed->call->operands[index].alignment - 1)) == 0 &&
           !overlaps_written(placed, index);
}

/* A tensor that is written must be usable, and one that is only read is copied if it is not. */
static bool place_given(const warm_calls *self, placement *placed, const arguments *given, bool is_written) {
    for (size_t i = 0; i < placed->call->operand_count; i++) {
        const operand *wanted = &placed->call->operands[i];
        PyObject *tensor = wanted->position < 0 ? NULL : given->tensors[wanted->position];
        if (!tensor || wanted->is_written != is_written || is_usable(self, placed, i, tensor)) {
            continue;
        }
        if (is_written || PyErr_Occurred() ||
            !place(self, placed, i, PyObject_CallFunctionObjArgs(self->dense_copy, tensor, NULL))) {
            return false;
        }
    }
    return true;
}

/* Allocates the outputs that the caller did not give, and marks the rest of what will be written. */
static bool prepare_written(const warm_calls *self, placement *placed) {
    bool ok = true;
    for (size_t i = 0; ok && i < placed->call->operand_count; i++) {
        const operand *wanted = &placed->call->operands[i];
        if (wanted->position < 0) {
            ok = place(self, placed, i, PyObject_CallNoArgs(wanted->allocate));
        } else if (wanted->is_written) {
            ok = gave(PyObject_CallFunctionObjArgs(self->mark_overwritten, placed->tensors[i], NULL), Py_None);
        }
    }
    return ok;
}

static bool queue(const warm_calls *self, const known_call *call, tuner_call *queued) {
    bool has_scratch = call->allocate_scratch != Py_None;
    PyObject *scratch = has_scratch ? PyObject_CallNoArgs(call->allocate_scratch) : NULL;
    bool ok = (!has_scratch || read_address(self, scratch, &queued->scratch)) &&
              take_address(PyObject_CallNoArgs(call->current_stream), &queued->stream) &&
              plan_queue(call->plan, queued);
    Py_XDECREF(scratch);
    return ok;
}

/* A tuple of what was written, or just the tensor if there is one. */
static PyObject *make_result(const placement *placed) {
    PyObject *written[MAX_BUFFERS];
    Py_ssize_t count = 0;
    for (size_t i = 0; i < placed->call->operand_count; i++) {
        if (placed->call->operands[i].is_written) {
            written[count++] = placed->tensors[i];
        }
    }

    PyObject *result = count == 1 ? Py_NewRef(written[0]) : PyTuple_New(count);
    for (Py_ssize_t i = 0; result && count > 1 && i < count; i++) {
        PyTuple_SetItem(result, i, Py_NewRef(written[i]));
    }
    return result;
}

/* Python will meet the same failure, and can name the argument. */
static PyObject *decline(void) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) {
        return NULL;
    }
    PyErr_Clear();
    Py_RETURN_NONE;
}

static PyObject *run_known(const warm_calls *self, const known_call *call, const arguments *given, PyObject *dict) {
    placement placed = {.call = call};
    tuner_scalar scalars[MAX_SCALARS];
    tuner_call queued = {.buffers = placed.addresses, .buffer_count = call->operand_count, .scalars = scalars};
    PyObject *result = NULL;
    if (!read_scalars(dict, scalars, &queued.scalar_count) || !place_given(self, &placed, given, true) ||
        !place_given(self, &placed, given, false)) {
        result = decline();
    } else if (prepare_written(self, &placed) && queue(self, call, &queued)) {
        result = make_result(&placed);
    }

    for (size_t i = 0; i < call->operand_count; i++) {
        Py_XDECREF(placed.tensors[i]);
    }
    return result;
}

static PyObject *warm_calls_run(PyObject *object, PyObject *const *objects, Py_ssize_t count) {
    const warm_calls *self = (warm_calls *)object;
    if (count != 4 || !PyDict_Check(objects[3])) {
        return PyErr_Format(PyExc_TypeError, "run takes inputs, shape, out and a dict of scalars");
    }

    arguments given;
    PyObject *key = read_arguments(objects, &given) ? make_key(self, &given) : NULL;
    PyObject *capsule = key ? Py_XNewRef(PyDict_GetItemWithError(self->calls, key)) : NULL;
    Py_XDECREF(key);
    PyObject *result = capsule ? run_known(self, PyCapsule_GetPointer(capsule, NULL), &given, objects[3]) : decline();
    Py_XDECREF(capsule);
    return result;
}

static void known_call_free(PyObject *capsule) {
    known_call *call = PyCapsule_GetPointer(capsule, NULL);
    Py_DECREF(call->description);
    PyMem_Free(call);
}

static PyObject *known_call_create(PyObject *self, PyObject *description, Py_ssize_t tensor_count) {
    known_call head = {.description = description};
    PyObject *operands = NULL;
    if (!PyArg_Parse(description, "(O!O!OO)", state_of(self)->plan_type, &head.plan, &PyTuple_Type, &operands,
                     &head.current_stream, &head.allocate_scratch)) {
        return NULL;
    }
    head.operand_count = (size_t)Py_MIN(PyTuple_Size(operands), MAX_BUFFERS);
    known_call *call = PyMem_Malloc(sizeof *call + head.operand_count * sizeof(operand));
    if (!call) {
        return PyErr_NoMemory();
    }

    *call = head;
    bool ok = true;
    for (size_t i = 0; ok && i < call->operand_count; i++) {
        operand *read = &call->operands[i];
        ok = PyArg_ParseTuple(PyTuple_GetItem(operands, (Py_ssize_t)i), "nOpnn", &read->position, &read->allocate,
                              &read->is_written, &read->bytes, &read->alignment) &&
             (read->position < tensor_count || PyErr_Format(PyExc_IndexError, "an operand has no tensor"));
    }

    PyObject *capsule = ok ? PyCapsule_New(call, NULL, known_call_free) : NULL;
    if (capsule) {
        Py_INCREF(description);
    } else {
        PyMem_Free(call);
    }
    return capsule;
}

static PyObject *warm_calls_add(PyObject *object, PyObject *tuple) {
    const warm_calls *self = (warm_calls *)object;
    PyObject *objects[3];
    PyObject *description = NULL;
    if (!PyArg_ParseTuple(tuple, "OOOO!", &objects[0], &objects[1], &objects[2], &PyTuple_Type, &description)) {
        return NULL;
    }

    arguments given;
    PyObject *key = read_arguments(objects, &given) ? make_key(self, &given) : NULL;
    if (!key) {
        return decline();
    }
    PyObject *capsule = known_call_create(object, description, given.count);
    bool ok = capsule && PyDict_SetItem(self->calls, key, capsule) == 0;
    Py_XDECREF(capsule);
    Py_DECREF(key);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *warm_calls_clear(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    PyDict_Clear(((warm_calls *)self)->calls);
    Py_RETURN_NONE;
}

static PyObject *warm_calls_new(PyTypeObject *type, PyObject *tuple, PyObject *Py_UNUSED(keywords)) {
    PyObject *plain_types = NULL;
    PyObject *is_grad_enabled = NULL;
    PyObject *dense_copy = NULL;
    PyObject *mark_overwritten = NULL;
    bool ok =
        PyArg_ParseTuple(tuple, "O!OOO", &PyTuple_Type, &plain_types, &is_grad_enabled, &dense_copy, &mark_overwritten);
    warm_calls *self = ok ? (warm_calls *)PyType_GenericAlloc(type, 0) : NULL;
    if (!self) {
        return NULL;
    }

    self->plain_types = Py_NewRef(plain_types);
    self->is_grad_enabled = Py_NewRef(is_grad_enabled);
    self->dense_copy = Py_NewRef(dense_copy);
    self->mark_overwritten = Py_NewRef(mark_overwritten);
    ok = (self->calls = PyDict_New()) != NULL;
    for (attribute i = 0; ok && i < ATTRIBUTE_COUNT; i++) {
        ok = (self->names[i] = PyUnicode_InternFromString(attribute_names[i])) != NULL;
    }
    if (!ok) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void warm_calls_free(PyObject *object) {
    warm_calls *self = (warm_calls *)object;
    Py_XDECREF(self->calls);
    Py_DECREF(self->plain_types);
    Py_DECREF(self->is_grad_enabled);
    Py_DECREF(self->dense_copy);
    Py_DECREF(self->mark_overwritten);
    for (attribute i = 0; i < ATTRIBUTE_COUNT; i++) {
        Py_XDECREF(self->names[i]);
    }
    free_instance(object);
}

const PyType_Spec warm_calls_spec = {
    .name = "tuner._native.WarmCalls",
    .basicsize = sizeof(warm_calls),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots =
        (PyType_Slot[]){
            {Py_tp_new, warm_calls_new},
            {Py_tp_dealloc, warm_calls_free},
            {Py_tp_methods,
             (PyMethodDef[]){
                 {"run", (PyCFunction)(void (*)(void))warm_calls_run, METH_FASTCALL, NULL},
                 {"add", warm_calls_add, METH_VARARGS, NULL},
                 {"clear", warm_calls_clear, METH_NOARGS, NULL},
                 {0},
             }},
            {0},
        },
};
