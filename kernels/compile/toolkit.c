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

/* A home is a toolkit, or the folder `nvidia` of NVIDIA's wheels. CUDA 13's share a folder in that, and 12's do not. */
static void *open_under(const char *home, const char *soname) {
    static const char *const folders[] = {
        "lib64",          "lib",     "targets/x86_64-linux/lib", "extras/CUPTI/lib64", "cu13/lib", "cuda_nvrtc/lib",
        "cuda_cupti/lib", "nccl/lib"};

    void *library = NULL;
    for (size_t i = 0; home && !library && i < COUNT_OF(folders); i++) {
        text path = {0};
        text_printf(&path, "%s/%s/%s", home, folders[i], soname);
        library = path.failed ? NULL : dlopen(path.data, RTLD_NOW);
        text_free(&path);
    }
    return library;
}

static void cut_last_name(text *path) {
    const char *slash = strrchr(text_string(path), '/');
    text_truncate(path, slash ? (size_t)(slash - path->data) : 0);
}

/* In our own wheel, this code is in tuner/bin or tuner/lib, and `nvidia` is beside `tuner`. */
static void append_neighbouring_wheels(text *homes) {
    static const char marker;
    struct link_map *own = NULL;
    bool is_known = dladdr1(&marker, &(Dl_info){0}, (void **)&own, RTLD_DL_LINKMAP);
    char *path = is_known ? realpath(own->l_name[0] ? own->l_name : "/proc/self/exe", NULL) : NULL;

    text folder = {0};
    text_append(&folder, path ? path : "");
    cut_last_name(&folder);
    cut_last_name(&folder);
    if (strcmp(basename(text_string(&folder)), "tuner") == 0) {
        cut_last_name(&folder);
        text_printf(homes, "%s/nvidia", text_string(&folder));
    }
    text_free(&folder);
    free(path);
}

static void *open_in_wheels(const char *soname) {
    const char *announced = getenv("TUNER_CUDA_WHEELS");
    text homes = {0};
    text_printf(&homes, "%s:", announced ? announced : "");
    append_neighbouring_wheels(&homes);

    void *library = NULL;
    for (char *rest = homes.failed ? NULL : homes.data; rest && !library;) {
        const char *home = strsep(&rest, ":");
        library = home[0] == '/' ? open_under(home, soname) : NULL;
    }
    text_free(&homes);
    return library;
}

static void *open_in_system(const char *soname, error *err) {
    void *library = dlopen(soname, RTLD_NOW);
    if (!library) {
        error_set(err, ERROR_UNAVAILABLE, "%s", dlerror());
    }
    for (size_t i = 0; !library && i < HOME_COUNT; i++) {
        library = open_under(home_at(i), soname);
    }
    return library;
}

void *toolkit_open(const char *const *sonames, error *err) {
    void *library = NULL;
    for (const char *const *soname = sonames; *soname && !library; soname++) {
        library = dlopen(*soname, RTLD_NOW | RTLD_NOLOAD);
        library = library ? library : open_in_wheels(*soname);
        library = library ? library : open_in_system(*soname, soname == sonames ? err : &(error){0});
    }
    return library;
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

    void *library = NULL;
    for (size_t i = 0; !library && i < COUNT_OF(sonames); i++) {
        library = open_under(home_at(0), sonames[i]);
    }
    for (size_t i = 0; !library && i < COUNT_OF(sonames); i++) {
        library = open_in_wheels(sonames[i]);
    }
    return library ? library : toolkit_open((const char *[]){sonames[0], sonames[1], NULL}, err);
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

void toolkit_open_beside(void *library, const char *soname) {
    text path = {0};
    toolkit_library_path(library, &path);
    cut_last_name(&path);
    text_printf(&path, "/%s", soname);
    if (!path.failed) {
        dlopen(path.data, RTLD_NOW);
    }
    text_free(&path);
}

/* Sets `path` to FOLDER/INSIDE if that holds CUDA's headers. */
static bool try_headers(const char *folder, const char *inside, text *path) {
    text_printf(path, "%s/%s/cuda_fp16.h", folder, inside);
    bool found = access(text_string(path), R_OK) == 0;
    cut_last_name(path);
    text_truncate(path, found ? path->length : 0);
    return found;
}

void toolkit_include_folder(void *library, text *path) {
    text home = {0};
    toolkit_library_path(library, &home);
    cut_last_name(&home);
    cut_last_name(&home);
    bool found = try_headers(text_string(&home), "include", path);
    cut_last_name(&home);
    found = found || try_headers(text_string(&home), "cuda_runtime/include", path);
    text_free(&home);

    for (size_t i = 0; !found && i < HOME_COUNT; i++) {
        found = try_headers(home_at(i) ? home_at(i) : "/usr", "include", path);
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
