#include "base/files.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/matches.h"
#include "tests/support/testing.h"

static void a_file_is_replaced_through_its_link(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *target = test_write(folder, "a/b/target", "old");
    const char *link = test_format("%s/link", folder);
    assert_int_equal(symlink(target, link), 0);

    error err;
    assert_ok(file_replace(link, "new", 3, &err), err);
    assert_string_equal(test_read(target), "new");
}

static void kill_this_process(int signal_number) {
    (void)signal_number;
    raise(SIGKILL);
}

static void a_writer_that_is_killed_leaves_the_old_file_and_no_other(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *path = test_write(folder, "file", "old");
    int unnamed = open(folder, O_WRONLY | O_TMPFILE, 0600);
    if (unnamed < 0) {
        skip();
    }
    close(unnamed);

    error err;
    pid_t writer = fork();
    if (writer == 0) {
        signal(SIGXFSZ, kill_this_process);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4});
        _exit(file_replace(path, "too long", 8, &err));
    }
    int status = 0;
    assert_int_equal(waitpid(writer, &status, 0), writer);
    assert_true(WIFSIGNALED(status));

    glob_t files;
    assert_ok(folder_match(folder, "*", &files, &err), err);
    assert_int_equal(files.gl_pathc, 1);
    assert_string_equal(test_read(path), "old");
    globfree(&files);
}

static void failures_name_the_file_and_the_cause(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *path = test_write(folder, "five", "12345");
    text content = {0};
    error err;

    assert_false(file_read(path, 4, &content, &err));
    assert_int_equal(err.code, ERROR_LIMIT);
    assert_false(file_read(test_format("%s/none", folder), 4, &content, &err));
    assert_int_equal(err.code, ERROR_NOT_FOUND);
    assert_false(file_replace("/dev/full", "x", 1, &err));
    assert_string_equal(err.message, "cannot write /dev/full: No space left on device");
    assert_false(folder_create(test_format("%s/below", path), &err));
    assert_contains(err.message, path);
    text_free(&content);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_replaced_through_its_link),
        cmocka_unit_test(a_writer_that_is_killed_leaves_the_old_file_and_no_other),
        cmocka_unit_test(failures_name_the_file_and_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
