#include "kernels/runtime/shared_object.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/files.h"
#include "kernels/compile/toolkit.h"

typedef struct {
    char text[32];
} descriptor_path;

static descriptor_path path_of(int descriptor) {
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

/* Else the CUDA runtime and cuBLAS would be unloaded with each variant, and take seconds to come back. */
static void keep_dependencies(void *library) {
    const struct link_map *map = NULL;
    for (dlinfo(library, RTLD_DI_LINKMAP, &map); map && (map = map->l_next);) {
        if (string_starts_with(map->l_name, "/proc/self/fd/")) {
            break;
        }
        dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    }
}

bool shared_object_load(const binary *compiled, shared_object *result, error *err) {
    *result = (shared_object){.descriptor = memfd_create("launcher", MFD_CLOEXEC)};
    bool is_written =
        result->descriptor >= 0 && file_write_all(result->descriptor, compiled->cubin, compiled->cubin_size);
    result->library = is_written ? dlopen(path_of(result->descriptor).text, RTLD_NOW) : NULL;
    if (!result->library) {
        bool failed = is_written ? error_set(err, ERROR_UNAVAILABLE, "it cannot be loaded: %s", dlerror())
                                 : error_set_errno(err, "it cannot be loaded");
        close(result->descriptor);
        return failed;
    }
    keep_dependencies(result->library);

    const tuner_launcher *(*get_launcher)(void) = NULL;
    TRY(toolkit_bind(result->library, TUNER_LAUNCHER_SYMBOL, &get_launcher, err));
    result->launcher = get_launcher();
    return true;
}

/*
 * The dynamic linker knows a library by its path. One that refuses to go must keep its descriptor, or the next variant
 * to get that number would be taken for it.
 */
void shared_object_unload(shared_object *object) {
    if (object->library) {
        dlclose(object->library);
        if (!dlopen(path_of(object->descriptor).text, RTLD_LAZY | RTLD_NOLOAD)) {
            close(object->descriptor);
        }
    }
    *object = (shared_object){0};
}
