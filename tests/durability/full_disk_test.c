/* Each test runs on the stand-in of test_disk.c, and again on a real tmpfs where a user may mount one. */
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/matches.h"
#include "tests/durability/workload.h"

#define FULL "the disk is full"

enum {
    KIB = 1024,
    PAGE = 4 * KIB,
    CAPACITY = 8 * KIB * KIB
};

static bool on_tmpfs;
static bool may_mount;

static bool write_setting(const char *path, const char *content) {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    return file >= 0 && file_write_all(file, content, strlen(content)) && close(file) == 0;
}

/* Its mounts are seen by this process and its children alone, and end with them. */
static int enter_namespace(void **state) {
    (void)state;
    const char *user = test_format("0 %u 1", getuid());
    const char *group = test_format("0 %u 1", getgid());
    on_tmpfs = true;
    may_mount = unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_setting("/proc/self/setgroups", "deny") &&
                write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group);
    workload_use_test_disk(NULL);
    return 0;
}

/* Gives its folder, where $TUNER_DB now is. */
static const char *new_disk(void) {
    const char *disk = test_folder();
    if (!on_tmpfs) {
        setenv("TEST_DISK_BYTES", test_format("%d", CAPACITY), true);
        workload_use_test_disk(disk);
    } else if (!may_mount || mount("tmpfs", disk, "tmpfs", 0, test_format("size=%d", CAPACITY)) != 0) {
        skip();
    }
    return disk;
}

static size_t count_files(const char *disk, const char *pattern, off_t *bytes) {
    glob_t found;
    error err;
    assert_ok(folder_match(disk, pattern, &found, &err), err);
    for (size_t i = 0; bytes && i < found.gl_pathc; i++) {
        struct stat file;
        *bytes += stat(found.gl_pathv[i], &file) == 0 ? roundup(file.st_size, PAGE) : 0;
    }
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void make_room(const char *disk) {
    unlink(test_format("%s/ballast", disk));
}

static void leave_room(const char *disk, off_t room) {
    off_t used = 0;
    make_room(disk);
    count_files(disk, "*", &used);
    int ballast = open(test_format("%s/ballast", disk), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(posix_fallocate(ballast, 0, CAPACITY - used - room), 0);
    close(ballast);
}

static void tuning_stops_with_the_cause_and_resumes(void **state) {
    (void)state;
    workload_install();
    const char *disk = new_disk();
    assert_exit(run_tuner("tune", "negate", "--shape=n=1"), 0);

    leave_room(disk, 128 * KIB);
    assert_contains(assert_exit(run_tuner("tune", "negate", "--shape=n=2"), 1).err, FULL);
    make_room(disk);
    assert_whole(NULL);
    assert_in_range(workload_count(NULL, "SELECT count(*) FROM trials"), WORKLOAD_CONFIGS + 1,
                    2 * WORKLOAD_CONFIGS - 1);

    assert_exit(run_tuner("tune", "negate", "--shape=n=2"), 0);
    assert_tuned_once(NULL, 1);
    assert_tuned_once(NULL, 2);
}

/* The room grows, so that it runs out at each stage: the file's creation, the schema, the records, the checkpoint. */
static void an_import_is_all_or_nothing_wherever_the_room_ends(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *disk = new_disk();
    int failures = 0;
    for (int n = 1; n <= 2; n++) {
        const char *file = test_write(folder, "upload.jsonl", workload_upload(n, 500));
        const char *before = fixture_export(NULL, "jsonl", true);
        for (off_t room = 0;; room += 7 * PAGE) {
            leave_room(disk, room);
            process_result result = run_tuner("import", file);
            make_room(disk);
            assert_whole(NULL);
            if (result.status == 0) {
                break;
            }
            assert_contains(assert_exit(result, 1).err, FULL);
            assert_string_equal(fixture_export(NULL, "jsonl", true), before);
            failures++;
        }
        assert_int_equal(workload_count(NULL, "SELECT count(*) FROM trials"), 500 * n);
    }
    assert_true(failures >= 8);
}

static response post_results(served server, const char *content) {
    return http(server, "/v1/results", .body = content, .headers = {AUTHORIZED});
}

static void a_server_refuses_what_does_not_fit_and_goes_on(void **state) {
    (void)state;
    const char *token = token_option(test_folder());
    const char *disk = new_disk();
    const char *large = workload_upload(2, 4000);
    served server = serve(token);
    assert_status(post_results(server, workload_upload(1, 10)), 200);

    leave_room(disk, 256 * KIB);
    const char *touches = "while :; do touch \"$1\"; echo touched; done"; /* As another connection's checkpoint does. */
    process toucher = process_start((const char *[]){"sh", "-c", touches, "-", fixture_database(), NULL});
    process_await(toucher, "touched");
    assert_contains(assert_status(post_results(server, large), 500), FULL);
    kill(toucher.pid, SIGKILL);
    process_finish(toucher);

    assert_contains(assert_status(http_get(server, "/v1/best/tile?n=1"), 200), "`match`:`exact`");
    assert_status(post_results(server, workload_upload(3, 10)), 200);

    make_room(disk);
    assert_status(post_results(server, large), 200);
    served_stop(server);
    assert_whole(NULL);
    assert_int_equal(workload_count(NULL, "SELECT count(*) FROM trials"), 4020);
}

/* While one connection stays open, as a server's does, SQLite by itself never shrinks the log. */
static void what_did_not_fit_gives_its_room_back(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *disk = new_disk();
    fixture_import(NULL, workload_upload(1, 10));
    error err;
    store *reader = store_open(NULL, STORE_READ, &err);
    assert_ok(reader, err);

    leave_room(disk, 256 * KIB);
    const char *large = test_write(folder, "upload.jsonl", workload_upload(2, 4000));
    assert_contains(assert_exit(run_tuner("import", large), 1).err, FULL);
    off_t logged = 0;
    assert_int_equal(count_files(disk, "*-wal", &logged), 1);
    assert_int_equal(logged, 0);
    store_close(reader);
}

static void a_backup_or_an_export_leaves_no_part_behind(void **state) {
    (void)state;
    test_folder();
    fixture_import(NULL, workload_upload(1, 1000));
    const char *source = test_format("--db=%s", fixture_database());
    const char *disk = new_disk();
    const char *earlier = test_write(disk, "all.jsonl", "an earlier export");

    leave_room(disk, 64 * KIB);
    assert_contains(assert_exit(run_tuner("backup", source, test_format("%s/copy.db", disk)), 1).err, FULL);
    assert_contains(assert_exit(run_tuner("export", source, "--format=jsonl", "--trials", "-o", earlier), 1).err,
                    "No space left on device");
    make_room(disk);
    assert_string_equal(test_read(earlier), "an earlier export");
    assert_int_equal(count_files(disk, "*", NULL), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tuning_stops_with_the_cause_and_resumes),
        cmocka_unit_test(an_import_is_all_or_nothing_wherever_the_room_ends),
        cmocka_unit_test(a_server_refuses_what_does_not_fit_and_goes_on),
        cmocka_unit_test(what_did_not_fit_gives_its_room_back),
        cmocka_unit_test(a_backup_or_an_export_leaves_no_part_behind),
    };
    int failed = cmocka_run_group_tests_name("stand-in", tests, NULL, NULL);
    return failed + cmocka_run_group_tests_name("tmpfs", tests, enter_namespace, NULL);
}
