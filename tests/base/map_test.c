#include "base/map.h"

#include "tests/support/testing.h"

static void keys_are_bytes_and_keep_their_order(void **state) {
    (void)state;
    error err;
    map numbers = {0};
    static int values[1000];
    for (int key = 0; key < 1000; key++) {
        assert_ok(map_put(&numbers, &key, sizeof key, &values[key], &err), err);
    }
    int key = 256;
    assert_ptr_equal(map_get(&numbers, &key, sizeof key), &values[256]);
    assert_false(map_has(&numbers, &key, sizeof key - 1));

    size_t position = 0;
    for (map_entry *at = numbers.entries; at; at = map_next(at)) {
        assert_ptr_equal(map_value(at), &values[position++]);
    }
    assert_int_equal(position, 1000);
    map_free(&numbers);
    assert_int_equal(map_count(&numbers), 0);
}

static void a_key_is_put_once(void **state) {
    (void)state;
    error err;
    map names = {0};
    assert_ok(map_put(&names, "BLOCK_X", 5, &err, &err) && map_put(&names, "BLOCK", 5, NULL, &err), err);
    assert_int_equal(map_count(&names), 1);
    assert_true(map_has(&names, "BLOCK", 5));
    assert_null(map_get(&names, "BLOCK", 5));
    assert_string_equal(map_key(names.entries), "BLOCK");
    map_free(&names);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_are_bytes_and_keep_their_order),
                                       cmocka_unit_test(a_key_is_put_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
