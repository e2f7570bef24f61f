#include "kernels/compile/toolkit.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/chars.h"

enum {
    HOME_COUNT = 4
};

static const char *home_at(size_t index) {
    const char *homes[HOME_COUNT] = {getenv("CUDA_HOME"), getenv("CONDA_PREFIX"), "/usr/local/cuda",
                                     TUNER_BUILD_CUDA_HOME};
    return homes[index] && homes[index][0] ? homes[index] : NULL;
}

static void *open_under(const char *home, const char *soname) {
    static const char *const folders[] = {"lib64", "lib", "targets/x86_64-linux/lib", "extras/CUPTI/lib64"};

    void *library = NULL;
    for (size_t i = 0; home && !library && i < COUNT_OF(folders); i++) {
        text path = {0};
        text_printf(&path, "%s/%s/%s", home, folders[i], soname);
        library = path.failed ? NULL : dlopen(path.data, RTLD_NOW);
        text_free(&path);
    }
    return library;
}

void *toolkit_open(const char *const *sonames, error *err) {
    for (const char *const *soname = sonames; *soname; soname++) {
        void *library = dlopen(*soname, RTLD_NOW);
        if (!library && soname == sonames) {
            error_set(err, ERROR_UNAVAILABLE, "%s", dlerror());
        }
        for (size_t i = 0; !library && i < HOME_COUNT; i++) {
            library = open_under(home_at(i), *soname);
        }
        if (library) {
            return library;
        }
    }
    return NULL;
}

int toolkit_driver_major(void) {
    error ignored;
    int (*get_version)(int *version) = NULL;
    int version = 0;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    bool known =
        driver && toolkit_bind(driver, "cuDriverGetVersion", &get_version, &ignored) && get_version(&version) == 0;
    return known ? version / 1000 : 0;
}

void *toolkit_open_versioned(const char *name, error *err) {
    char sonames[2][64];
    bool older_first = toolkit_driver_major() == 12;
    snprintf(sonames[older_first], sizeof *sonames, "%s.so.13", name);
    snprintf(sonames[!older_first], sizeof *sonames, "%s.so.12", name);
    return toolkit_open((const char *[]){sonames[0], sonames[1], NULL}, err);
}

bool toolkit_bind(void *library, const char *name, void *pointer_address, error *err) {
    void *function = dlsym(library, name);
    memcpy(pointer_address, &function, sizeof function);
    return function || error_set(err, ERROR_UNAVAILABLE, "the library is too old: %s", dlerror());
}

void toolkit_library_path(void *library, text *path) {
    const struct link_map *map = NULL;
    char *resolved = dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? realpath(map->l_name, NULL) : NULL;
    text_append(path, resolved ? resolved : "");
    free(resolved);
}

/* Leaves `path` as the folder if that holds CUDA's headers, and else empties it. */
static bool keep_if_headers(text *path) {
    size_t length = path->length;
    text_append(path, "/cuda_fp16.h");
    bool found = access(text_string(path), R_OK) == 0;
    text_truncate(path, found ? length : 0);
    return found;
}

void toolkit_include_folder(void *library, text *path) {
    toolkit_library_path(library, path);
    const char *slash = strrchr(text_string(path), '/');
    text_truncate(path, slash ? (size_t)(slash - path->data) : 0);
    text_append(path, "/../include");

    bool found = keep_if_headers(path);
    for (size_t i = 0; !found && i < HOME_COUNT; i++) {
        text_printf(path, "%s/include", home_at(i) ? home_at(i) : "/usr");
        found = keep_if_headers(path);
    }
}

static bool try_program(const char *folder, size_t length, const char *inside, const char *name, text *path) {
    text_printf(path, "%.*s/%s%s", (int)length, folder, inside, name);
    bool found = length > 0 && folder[0] == '/' && access(text_string(path), X_OK) == 0;
    text_truncate(path, found ? path->length : 0);
    return found;
}

/* Headers lie in HOME/include, or in HOME/targets/PLATFORM/include. */
bool toolkit_find_program(const char *name, const char *include_folder, text *path) {
    bool found = try_program(include_folder, strlen(include_folder),
                             strstr(include_folder, "/targets/") ? "../../../bin/" : "../bin/", name, path);
    for (size_t i = 0; !found && i < HOME_COUNT; i++) {
        found = home_at(i) && try_program(home_at(i), strlen(home_at(i)), "bin/", name, path);
    }
    for (const char *rest = getenv("PATH"); !found && rest && *rest; rest += strspn(rest, ":")) {
        found = try_program(rest, strcspn(rest, ":"), "", name, path);
        rest += strcspn(rest, ":");
    }
    return found;
}
