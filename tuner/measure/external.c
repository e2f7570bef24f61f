#include "tuner/measure/external.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/json_text.h"
#include "kernels/expr/value_json.h"
#include "kernels/model/fill.h"
#include "kernels/model/shape.h"

enum {
    MAX_REPLY_BYTES = 1 << 16,
    REGION_ALIGNMENT = 4096,
    LONGEST_SILENCE_S = 600,
    HOST_MEMORY_SHARE = 4 /* A shape may take one part in so many. */
};

struct external {
    const gpu_session *session;
    int socket;
    int file;
    char *elements; /* The file, mapped. It only grows, since touching new pages costs more than copying to them. */
    size_t capacity;
    size_t offsets[FAMILY_MAX_BUFFERS]; /* By buffer, at the latest request's shape. */
};

static bool fail_gone(error *err) {
    return error_set(err, ERROR_UNAVAILABLE, "the program that computes the reference has gone");
}

static bool send_with_file(const external *external, const text *request, error *err) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){request->data, request->length},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &external->file, sizeof(int));
    return TEMP_FAILURE_RETRY(sendmsg(external->socket, &message, MSG_NOSIGNAL)) >= 0 || fail_gone(err);
}

/* The wait counts as progress, or the limit on a variant's run would apply to it. */
static bool await_reply(const external *external, error *err) {
    const int look_ms = 50;
    for (int waited_ms = 0; waited_ms < 1000 * LONGEST_SILENCE_S; waited_ms += look_ms) {
        TRY(gpu_session_wait(external->session, err));
        if (poll(&(struct pollfd){.fd = external->socket, .events = POLLIN}, 1, look_ms) > 0) {
            return true;
        }
    }
    return error_set(err, ERROR_UNAVAILABLE, "the program that computes the reference did not answer within %d s",
                     LONGEST_SILENCE_S);
}

static json_t *receive(const external *external, error *err) {
    char packet[MAX_REPLY_BYTES];
    ssize_t size = TEMP_FAILURE_RETRY(recv(external->socket, packet, sizeof packet, 0));
    TRY_OR(size > 0 || fail_gone(err), return NULL);

    json_t *reply = json_loadb(packet, (size_t)size, JSON_DECODE_ANY, NULL);
    if (json_is_object(reply)) {
        return reply;
    }
    error_set(err, ERROR_INVALID, "%s", json_is_string(reply) ? json_string_value(reply) : "its reply is no object");
    json_decref(reply);
    return NULL;
}

/* Releases the request. */
static json_t *ask(const external *external, json_t *request, error *err) {
    text packet = {0};
    text_take_json(&packet, request);
    bool ok = text_check(&packet, err) && send_with_file(external, &packet, err) && await_reply(external, err);
    text_free(&packet);
    return ok ? receive(external, err) : NULL;
}

static bool open_channel(external *external, error *err) {
    const char *name = getenv("TUNER_REFERENCE");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!name || !string_copy(address.sun_path + 1, sizeof address.sun_path - 1, name)) {
        return error_set(err, ERROR_UNAVAILABLE,
                         "this family's reference is external, so only its tuner.Kernel can tune it; Kernel.save "
                         "writes a family that needs no Python");
    }

    external->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    external->file = memfd_create("tuner-reference", MFD_CLOEXEC);
    TRY((external->socket >= 0 && external->file >= 0) || error_set_errno(err, "cannot reach the reference"));
    socklen_t length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
    return connect(external->socket, (struct sockaddr *)&address, length) == 0 || fail_gone(err);
}

static bool take_scalars(const external *external, family *family, error *err) {
    json_t *reply = ask(external, json_pack("{ss}", "ask", "scalars"), err);
    bool ok = reply != NULL;
    for (size_t i = 0; ok && i < family->scalar_count; i++) {
        const json_t *given = json_object_get(reply, family->scalar_names[i]);
        value *scalar = &family->scalars[i];
        const char *word = json_string_value(given);
        if (word) {
            *scalar = value_float(string_to_double(word, &word));
        }
        ok = !given || word || (value_from_json(given, scalar) && value_is_number(*scalar)) ||
             error_set(err, ERROR_INVALID, "the scalar %s must be a number", family->scalar_names[i]);
    }
    json_decref(reply);
    return ok;
}

external *external_connect(const gpu_session *session, family *family, error *err) {
    external *result = malloc(sizeof *result);
    TRY_OR(result || error_out_of_memory(err), return NULL);
    *result = (external){.session = session, .socket = -1, .file = -1};
    if (!open_channel(result, err) || !take_scalars(result, family, err)) {
        external_close(result);
        return NULL;
    }
    return result;
}

void external_close(external *external) {
    if (external) {
        munmap(external->elements, external->capacity);
        close(external->socket);
        close(external->file);
        free(external);
    }
}

static bool make_room(external *external, size_t bytes, error *err) {
    size_t most = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / HOST_MEMORY_SHARE;
    if (bytes <= external->capacity) {
        return true;
    }
    if (bytes > most) {
        return error_set(err, ERROR_LIMIT, "the buffers pass through the host's memory, and may take %zu MiB of it",
                         most >> 20);
    }

    TRY(ftruncate(external->file, (off_t)bytes) == 0 || error_set_errno(err, "cannot hand over the buffers"));
    void *mapped = external->elements ? mremap(external->elements, external->capacity, bytes, MREMAP_MAYMOVE)
                                      : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, external->file, 0);
    TRY(mapped != MAP_FAILED || error_set_errno(err, "cannot hand over the buffers"));
    external->elements = mapped;
    external->capacity = bytes;
    return true;
}

/* Gives each operand its place in the file. */
static bool lay_out(const problem_buffers *buffers, error *err) {
    external *external = buffers->session->external;
    size_t end = 0;
    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        external->offsets[i] = end;
        if (buffer_is_operand(&buffers->problem.family->buffers[i])) {
            end += roundup(device_array_bytes(buffers->arrays[i]) + 1, (size_t)REGION_ALIGNMENT);
        }
    }
    return make_room(external, end, err);
}

static json_t *describe_buffer(const problem_buffers *buffers, size_t index, bindings *bindings) {
    const buffer *buffer = &buffers->problem.family->buffers[index];
    json_t *extents = json_array();
    for (size_t i = 0; i < buffer->extent_count; i++) {
        int64_t extent = 0;
        expr_integer(buffer->extents[i], bindings, &extent, &(error){0}); /* The plan was built from it. */
        json_array_append_new(extents, json_integer(extent));
    }
    return json_pack("{ss so sI}", "type", element_name(buffers->arrays[index].type), "extents", extents, "offset",
                     (json_int_t)buffers->session->external->offsets[index]);
}

static json_t *ask_about(const problem_buffers *buffers, const char *what, uint64_t seed, error *err) {
    const family *family = buffers->problem.family;
    bindings bindings;
    problem_bind(&buffers->problem, &family->default_config, &bindings);

    json_t *described = json_object();
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (buffer_is_operand(&family->buffers[i])) {
            json_object_set_new(described, family->buffers[i].name, describe_buffer(buffers, i, &bindings));
        }
    }
    return ask(buffers->session->external,
               json_pack("{ss so sI so}", "ask", what, "shape", shape_to_json(family, &buffers->problem.shape), "seed",
                         (json_int_t)seed, "buffers", described),
               err);
}

static bool read_similar_fill(json_t *node, fill *result) {
    static const char *const names[] = {"constant", "uniform", "normal", "integers"};
    static const fill_kind kinds[] = {FILL_CONSTANT, FILL_UNIFORM, FILL_NORMAL, FILL_INTEGERS};
    *result = (fill){.kind = FILL_EXTERNAL};
    if (!node) {
        return true;
    }

    const char *name = "";
    json_unpack(node, "[sFF!]", &name, &result->a, &result->b);
    int found = string_index(name, names, COUNT_OF(names));
    result->kind = found < 0 ? FILL_EXTERNAL : kinds[found];
    return found >= 0 && fill_is_sound(result);
}

static bool take_input(const problem_buffers *buffers, size_t index, const json_t *reply, fill *fill, error *err) {
    const external *external = buffers->session->external;
    const device *device = &buffers->session->device;
    const char *name = buffers->problem.family->buffers[index].name;
    const json_t *given = json_object_get(reply, name);
    device_array array = buffers->arrays[index];

    uint64_t count = (uint64_t)json_integer_value(json_object_get(given, "count"));
    if (count > array.count || (count == 0 && array.count > 0) ||
        !read_similar_fill(json_object_get(given, "like"), fill)) {
        return error_set(err, ERROR_INVALID, "%s needs a \"count\" from 1 to %zu, and to be \"like\" a fill or none",
                         name, array.count);
    }

    size_t bytes = device_array_bytes(array);
    size_t filled = count * element_size(array.type);
    TRY(device_write(device, array.address, external->elements + external->offsets[index], filled, err));
    for (; filled < bytes; filled *= 2) {
        TRY(device_copy(device, array.address + filled, array.address, MIN(filled, bytes - filled), err));
    }
    return true;
}

bool external_make_inputs(const problem_buffers *buffers, uint64_t seed, fill *fills, error *err) {
    const family *family = buffers->problem.family;
    json_t *reply = lay_out(buffers, err) ? ask_about(buffers, "inputs", seed, err) : NULL;
    bool ok = reply != NULL;
    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        ok = !buffer_is_read(&family->buffers[i]) || take_input(buffers, i, reply, &fills[i], err);
    }
    json_decref(reply);
    return ok;
}

bool external_compute(const problem_buffers *buffers, const device_array *arrays, error *err) {
    const family *family = buffers->problem.family;
    const external *external = buffers->session->external;
    const device *device = &buffers->session->device;

    TRY(lay_out(buffers, err));
    for (size_t i = 0; i < family->buffer_count; i++) {
        TRY(!buffer_is_read(&family->buffers[i]) || device_read(device, external->elements + external->offsets[i],
                                                                arrays[i].address, device_array_bytes(arrays[i]), err));
    }

    json_t *reply = ask_about(buffers, "outputs", 0, err);
    TRY(reply);
    json_decref(reply);
    for (size_t i = 0; i < family->buffer_count; i++) {
        TRY(!buffer_is_written(&family->buffers[i]) ||
            device_write(device, arrays[i].address, external->elements + external->offsets[i],
                         device_array_bytes(arrays[i]), err));
    }
    return true;
}
