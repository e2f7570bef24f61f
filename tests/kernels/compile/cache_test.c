#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/compile/cache.h"
#include "tests/support/testing.h"

enum {
    CUBIN_BYTES = 1000
};

static cache open_with_cap(const char *cap) {
    setenv("TUNER_CACHE", test_format("%s/[a]*", test_folder()), true);
    setenv("TUNER_CACHE_SIZE", cap, true);
    cache opened;
    error err;
    assert_ok(cache_open(&opened, &err), err);
    return opened;
}

static const char *path_of(const cache *cache, int number) {
    digest key = digest_of(&number, sizeof number);
    return test_format("%s/%.2s/%s", cache->folder.data, key.hex, key.hex);
}

static void set_last_use(const char *path, time_t moment) {
    utimensat(AT_FDCWD, path, (struct timespec[]){{moment, 0}, {moment, 0}}, 0);
}

/* As if at `number` seconds past 1970. */
static void keep(const cache *cache, int number) {
    static const char cubin[CUBIN_BYTES];
    digest key = digest_of(&number, sizeof number);
    binary made;
    error err;
    assert_ok(binary_pack(COMPILER_NVRTC, cubin, sizeof cubin, "k", "", &made, &err) &&
                  cache_keep(cache, &key, &made, &err),
              err);
    binary_free(&made);
    set_last_use(path_of(cache, number), number);
}

static bool find(const cache *cache, int number) {
    digest key = digest_of(&number, sizeof number);
    binary found;
    bool is_there = cache_find(cache, &key, &found);
    binary_free(&found);
    return is_there;
}

static void writers_keep_it_under_its_cap_and_spare_what_is_used(void **state) {
    (void)state;
    enum {
        COUNT = 400
    };
    cache cache = open_with_cap("200K");
    for (int i = 0; i < COUNT; i++) {
        keep(&cache, i);
        assert_true(find(&cache, 0));
    }

    off_t bytes = 0;
    for (int i = 0; i < COUNT; i++) {
        struct stat status;
        bytes += stat(path_of(&cache, i), &status) == 0 ? status.st_size : 0;
    }
    assert_in_range(bytes, 170 << 10, 200 << 10);
    assert_false(find(&cache, 1));
    assert_true(find(&cache, COUNT - 1));
    cache_close(&cache);
}

static void trimming_spares_a_write_in_progress_and_other_peoples_files(void **state) {
    (void)state;
    cache cache = open_with_cap("1");
    const char *writing = test_write(cache.folder.data, "ab/ab12.7.tmp", "new");
    const char *abandoned = test_write(cache.folder.data, "ab/ab34.8.tmp", "old");
    const char *foreign = test_write(cache.folder.data, "notes/a", "mine");
    set_last_use(abandoned, 1);
    set_last_use(foreign, 1);

    cache_usage usage;
    error err;
    assert_ok(cache_trim(&cache, &usage, &err), err);
    assert_int_equal(usage.dropped_bytes, 3);
    assert_int_not_equal(access(abandoned, F_OK), 0);
    assert_true(access(writing, F_OK) == 0 && access(foreign, F_OK) == 0);
    cache_close(&cache);
}

static void a_cap_that_is_no_size_is_refused(void **state) {
    (void)state;
    setenv("TUNER_CACHE_SIZE", "plenty", true);
    cache cache;
    error err;
    assert_false(cache_open(&cache, &err));
    assert_contains(err.message, "TUNER_CACHE_SIZE must be a size such as 500M or 2G, not \"plenty\"");
    cache_close(&cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writers_keep_it_under_its_cap_and_spare_what_is_used),
        cmocka_unit_test(trimming_spares_a_write_in_progress_and_other_peoples_files),
        cmocka_unit_test(a_cap_that_is_no_size_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
