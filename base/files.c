#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_to_read(const char *path, error *err) {
    return errno == ENOENT || errno == ENOTDIR ? error_set(err, ERROR_NOT_FOUND, "%s: no such file", path)
                                               : error_set_errno(err, "cannot read %s", path);
}

static bool check_size(const char *path, size_t size, size_t limit, error *err) {
    return size <= limit || error_set(err, ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path, limit);
}

size_t file_size(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
}

bool file_read(const char *path, size_t limit, text *content, error *err) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return fail_to_read(path, err);
    }

    bool ok = check_size(path, file_size(descriptor), limit, err);
    for (size_t total = 0; ok;) {
        char chunk[16384];
        ssize_t size = read(descriptor, chunk, sizeof chunk);
        if (size == 0) {
            break;
        }
        if (size < 0) {
            ok = errno == EINTR || error_set_errno(err, "cannot read %s", path);
            continue;
        }
        total += (size_t)size;
        text_append_bytes(content, chunk, (size_t)size);
        ok = check_size(path, total, limit, err) && text_check(content, err);
    }
    close(descriptor);
    return ok;
}

bool file_digest(const char *path, digest *result, error *err) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return error_set(err, ERROR_INVALID, "%s is not a regular file", path);
    }

    FILE *in = fopen(path, "re");
    bool ok = (in && digest_of_stream(in, result)) || fail_to_read(path, err);
    if (in) {
        fclose(in);
    }
    return ok;
}

bool file_write_all(int descriptor, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR) {
            return false;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* Either bytes in memory, or a file to copy. */
typedef struct {
    const void *bytes;
    size_t size;
    FILE *file;
} contents;

static bool write_contents(int descriptor, contents contents) {
    if (!contents.file) {
        return file_write_all(descriptor, contents.bytes, contents.size);
    }
    char chunk[65536];
    bool ok = fseek(contents.file, 0, SEEK_SET) == 0;
    for (size_t size = 0; ok && (size = fread(chunk, 1, sizeof chunk, contents.file)) > 0;) {
        ok = file_write_all(descriptor, chunk, size);
    }
    return ok && !ferror(contents.file);
}

/* For what cannot be renamed over without harm: a device, a pipe. */
static bool write_in_place(const char *path, contents contents, error *err) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    bool ok =
        (descriptor >= 0 && write_contents(descriptor, contents)) || error_set_errno(err, "cannot write %s", path);
    if (descriptor >= 0) {
        close(descriptor);
    }
    return ok;
}

static int open_in_folder_of(const char *path, int flags) {
    char *copy = strdup(path);
    int descriptor = copy ? open(dirname(copy), flags | O_CLOEXEC, 0666) : -1;
    free(copy);
    return descriptor;
}

/* A folder that may not be read, and a file system that cannot do this, are no reason to fail. */
bool file_sync_name(const char *path, error *err) {
    int folder = open_in_folder_of(path, O_RDONLY | O_DIRECTORY);
    if (folder < 0) {
        return true;
    }
    bool ok = fsync(folder) == 0 || errno == EINVAL || error_set_errno(err, "cannot write %s", path);
    close(folder);
    return ok;
}

static bool give_name(int descriptor, const char *name) {
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", descriptor);
    unlink(name);
    return linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Where the file system allows, the draft has no name until it is whole, so that it goes with a killed writer. */
static bool write_and_rename(const char *temporary, const char *path, contents contents, error *err) {
    int unnamed = folder_exists("/proc/self/fd") ? open_in_folder_of(path, O_WRONLY | O_TMPFILE) : -1;
    int descriptor =
        unnamed >= 0 ? unnamed : open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        return error_set_errno(err, "cannot write %s", path);
    }

    bool ok = write_contents(descriptor, contents) && fsync(descriptor) == 0 &&
              (unnamed < 0 || give_name(descriptor, temporary)) && rename(temporary, path) == 0;
    if (!ok) {
        error_set_errno(err, "cannot write %s", path);
        unlink(temporary);
    }
    close(descriptor);
    return ok && file_sync_name(path, err);
}

static bool replace(const char *path, contents contents, error *err) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return write_in_place(path, contents, err);
    }

    /* Through a symbolic link, it is the target that is replaced. */
    char *resolved = realpath(path, NULL);
    const char *target = resolved ? resolved : path;
    text temporary = {0};
    text_printf(&temporary, "%s.%d.tmp", target, (int)gettid());

    bool ok = text_check(&temporary, err) && write_and_rename(text_string(&temporary), target, contents, err);
    text_free(&temporary);
    free(resolved);
    return ok;
}

bool file_replace(const char *path, const void *bytes, size_t size, error *err) {
    return replace(path, (contents){bytes, size, NULL}, err);
}

bool file_replace_with(const char *path, FILE *content, error *err) {
    return replace(path, (contents){.file = content}, err);
}

FILE *file_open_temporary(error *err) {
    const char *folder = getenv("TMPDIR");
    folder = folder && folder[0] ? folder : "/tmp";
    text path = {0};
    text_printf(&path, "%s/tuner-XXXXXX", folder);

    int descriptor = path.failed ? -1 : mkostemp(path.data, O_CLOEXEC);
    FILE *file = descriptor >= 0 && unlink(path.data) == 0 ? fdopen(descriptor, "w+") : NULL;
    if (!file) {
        error_set_errno(err, "cannot create a temporary file in %s", folder);
    }
    if (!file && descriptor >= 0) {
        close(descriptor);
    }
    text_free(&path);
    return file;
}

bool file_copy(FILE *in, FILE *out) {
    char chunk[16384];
    for (size_t size = 0; (size = fread(chunk, 1, sizeof chunk, in)) > 0;) {
        if (fwrite(chunk, 1, size, out) != size) {
            return false;
        }
    }
    return !ferror(in);
}

bool folder_exists(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool folder_create(const char *path, error *err) {
    char *partial = strdup(path);
    if (!partial) {
        return error_out_of_memory(err);
    }

    bool ok = true;
    for (size_t end = 1; ok && path[end - 1]; end++) {
        if (path[end] == '/' || path[end] == '\0') {
            partial[end] = '\0';
            ok = folder_exists(partial) || mkdir(partial, 0777) == 0 || (errno == EEXIST && folder_exists(partial)) ||
                 error_set_errno(err, "cannot create the folder %s", partial);
            partial[end] = path[end];
        }
    }
    free(partial);
    return ok;
}

static bool user_folder(const char *variable, const char *under_home, text *path, error *err) {
    const char *base = getenv(variable);
    const char *home = getenv("HOME");
    if (base && base[0] == '/') {
        text_printf(path, "%s/tuner", base);
    } else if (home && home[0]) {
        text_printf(path, "%s/%s/tuner", home, under_home);
    } else {
        return error_set(err, ERROR_UNAVAILABLE, "neither %s nor HOME is set", variable);
    }
    return text_check(path, err);
}

bool folder_for_data(text *path, error *err) {
    return user_folder("XDG_DATA_HOME", ".local/share", path, err);
}

bool folder_for_cache(text *path, error *err) {
    const char *chosen = getenv("TUNER_CACHE");
    if (!chosen || !chosen[0]) {
        return user_folder("XDG_CACHE_HOME", ".cache", path, err);
    }
    text_append(path, chosen);
    return text_check(path, err);
}
