#include "db/store/location.h"

#include <libgen.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/files.h"

bool location_resolve(const char *chosen, text *path, error *err) {
    if (chosen && !chosen[0]) {
        return error_set(err, ERROR_USAGE, "the name of the database is empty");
    }
    chosen = chosen ? chosen : getenv("TUNER_DB");

    if (chosen && chosen[0]) {
        bool special = chosen[0] == ':' || string_starts_with(chosen, "file:");
        text_printf(path, "%s%s", special ? "./" : "", chosen);
    } else if (folder_for_data(path, err)) {
        text_append(path, "/tuner.db");
    } else {
        return error_prefix(err, "name a database with --db");
    }
    return text_check(path, err);
}

static const char *network_file_system(uint32_t magic) {
    static const struct {
        uint32_t magic;
        const char *name;
    } known[] = {
        {0x00006969, "NFS"},  {0x0000517B, "SMB"},    {0xFE534D42, "SMB"},  {0xFF534D42, "SMB"}, {0x0BD00BD0, "Lustre"},
        {0x47504653, "GPFS"}, {0x19830326, "BeeGFS"}, {0x00C36400, "Ceph"}, {0x5346414F, "AFS"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].magic == magic) {
            return known[i].name;
        }
    }
    return NULL;
}

bool location_check_local(const char *path, error *err) {
    char *copy = strdup(path);
    if (!copy) {
        return error_out_of_memory(err);
    }

    struct statfs status = {0};
    char *existing = copy;
    while (statfs(existing, &status) != 0 && !string_equal(existing, ".") && !string_equal(existing, "/")) {
        existing = dirname(existing);
    }
    free(copy);

    const char *network = network_file_system((uint32_t)status.f_type);
    return !network || error_set(err, ERROR_UNAVAILABLE,
                                 "%s is on %s, where SQLite cannot lock it safely; keep the database on a local disk "
                                 "(--db), and share it with `tuner serve` and --server URL",
                                 path, network);
}

bool location_is_named(const char *chosen) {
    const char *variable = getenv("TUNER_DB");
    return chosen || (variable && variable[0]);
}

bool location_for_uploads(const char *chosen, text *path, error *err) {
    size_t start = path->length;
    bool ok = location_resolve(chosen, path, err);
    if (location_is_named(chosen) || (ok && location_check_local(path->data + start, err))) {
        return ok;
    }

    const char *temporary = getenv("TMPDIR");
    text_truncate(path, start);
    text_printf(path, "%s/tuner-%u", temporary && temporary[0] ? temporary : "/var/tmp", (unsigned)geteuid());
    TRY(text_check(path, err));
    const char *folder = path->data + start;
    struct stat status;
    mkdir(folder, 0700);
    TRY(lstat(folder, &status) == 0 || error_set_errno(err, "cannot create the folder %s", folder));
    TRY((S_ISDIR(status.st_mode) && status.st_uid == geteuid()) ||
        error_set(err, ERROR_UNAVAILABLE, "%s is not a folder of yours; name a database with --db", folder));
    text_append(path, "/tuner.db");
    return text_check(path, err);
}

file_name location_beside(const char *path, const char *suffix) {
    file_name result;
    string_copy(result.text, sizeof result.text, path);
    size_t length = strlen(result.text);
    string_copy(result.text + length, sizeof result.text - length, suffix);
    return result;
}

bool location_create_folder(const char *path, error *err) {
    char *copy = strdup(path);
    bool ok = copy ? folder_create(dirname(copy), err) : error_out_of_memory(err);
    free(copy);
    return ok;
}
