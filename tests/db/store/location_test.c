/* Linked with --wrap=statfs, so that any folder called "nfs" seems to be on NFS. */
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/files.h"
#include "db/store/location.h"
#include "db/store/store.h"
#include "tests/support/testing.h"

int __real_statfs(const char *path, struct statfs *status);
int __wrap_statfs(const char *path, struct statfs *status);

int __wrap_statfs(const char *path, struct statfs *status) {
    int result = __real_statfs(path, status);
    if (result == 0 && strstr(path, "/nfs")) {
        status->f_type = 0x6969;
    }
    return result;
}

static void a_database_on_nfs_is_refused_with_the_way_out(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *existing = test_write(folder, "nfs/old.db", "");
    error err;
    assert_null(store_open(existing, STORE_READ, &err));
    assert_contains(err.message, "is on NFS");

    assert_null(store_open(test_format("%s/nfs/new/tuner.db", folder), STORE_WRITE, &err));
    assert_contains(err.message, "`tuner serve` and --server URL");
    assert_false(folder_exists(test_format("%s/nfs/new", folder)));

    store *local = store_open(test_format("%s/local/tuner.db", folder), STORE_WRITE, &err);
    assert_ok(local, err);
    store_close(local);
}

static void uploads_are_gathered_on_a_local_disk_when_the_home_is_on_nfs(void **state) {
    (void)state;
    const char *folder = test_folder();
    test_write(folder, "nfs/.profile", "");
    unsetenv("TUNER_DB");
    setenv("TMPDIR", folder, true);
    for (int is_nfs = 0; is_nfs < 2; is_nfs++) {
        setenv("XDG_DATA_HOME", test_format("%s/%s", folder, is_nfs ? "nfs" : "local"), true);
        text path = {0};
        error err;
        assert_ok(location_for_uploads(NULL, &path, &err), err);
        assert_string_equal(test_keep(&path), is_nfs ? test_format("%s/tuner-%u/tuner.db", folder, geteuid())
                                                     : test_format("%s/local/tuner/tuner.db", folder));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uploads_are_gathered_on_a_local_disk_when_the_home_is_on_nfs),
        cmocka_unit_test(a_database_on_nfs_is_refused_with_the_way_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
