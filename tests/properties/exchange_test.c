/* Export and import, judged by what the tables hold. */
#include "tests/db/fixture.h"
#include "tests/properties/machines.h"
#include "tests/properties/tables.h"

/* A database's own bookkeeping. An export notes a pass as its trial or its decision. */
#define LOCAL " changes claims passes revisions.origin trials.stored_at reports.stored_at "

/* Of two revisions that know nothing of each other, the first to come stays current. The rest follows from that. */
#define BY_CURRENT_REVISION LOCAL "revisions.is_current winners decisions.adopted decisions.other_code "

enum {
    MACHINES = 3
};

static void move_one_machine(rng *rng) {
    fleet fleet = fleet_create(rng, false);
    const char *source = fleet_draw_machine(&fleet);
    const char *everything = fixture_export(source, "jsonl", true);

    const char *copy = fleet_new_database(&fleet);
    fixture_import(copy, everything);
    assert_tables_equal(tables_describe(copy, LOCAL), tables_describe(source, LOCAL));

    const char *server = fleet_new_database(&fleet);
    fixture_import(server, fixture_export(source, "jsonl", false));
    assert_string_equal(fixture_export(server, "header", false), fixture_export(source, "header", false));
    fixture_import(server, everything);
    assert_tables_equal(tables_describe(server, LOCAL), tables_describe(source, LOCAL));
    fleet_free(&fleet);
}

static void draw_exports(fleet *fleet, const char *exports[MACHINES]) {
    for (size_t i = 0; i < MACHINES; i++) {
        exports[i] = fixture_export(fleet_draw_machine(fleet), "jsonl", true);
    }
}

/* Into a new database, from the export at `first` on, by steps of `stride`. */
static const char *merge(fleet *fleet, const char *const exports[MACHINES], size_t first, size_t stride) {
    const char *path = fleet_new_database(fleet);
    for (size_t i = 0; i < MACHINES; i++) {
        fixture_import(path, exports[(first + i * stride) % MACHINES]);
    }
    return path;
}

static void repeat_imports(rng *rng) {
    fleet fleet = fleet_create(rng, false);
    const char *exports[MACHINES];
    draw_exports(&fleet, exports);
    const char *path = merge(&fleet, exports, 0, 1);

    const char *before = tables_describe(path, "");
    fixture_import(path, test_format("%s%s%s", exports[2], exports[0], exports[1]));
    assert_tables_equal(tables_describe(path, ""), before);

    before = tables_describe(path, " claims ");
    fixture_import(path, fixture_export(path, "jsonl", true));
    assert_tables_equal(tables_describe(path, " claims "), before);
    fleet_free(&fleet);
}

static void reorder_imports(rng *rng) {
    fleet fleet = fleet_create(rng, draw_one_in(rng, 2));
    const char *exports[MACHINES];
    draw_exports(&fleet, exports);
    const char *first = merge(&fleet, exports, 0, 1);
    size_t order = (size_t)draw_between(rng, 1, 2 * MACHINES - 1);
    const char *second = merge(&fleet, exports, order / 2, 1 + order % 2);

    const char *left_out = fleet.orderly ? LOCAL : BY_CURRENT_REVISION;
    assert_tables_equal(tables_describe(second, left_out), tables_describe(first, left_out));
    if (fleet.orderly) {
        assert_string_equal(fixture_export(second, "header", false), fixture_export(first, "header", false));
    }

    const char *current = fixture_sql(first, "SELECT digest FROM current_revisions WHERE family = 'tile'");
    if (current[0]) {
        fixture_choose(first, "tile", current);
        fixture_choose(second, "tile", current);
    }
    assert_tables_equal(tables_describe(second, LOCAL "revisions.chosen_at "),
                        tables_describe(first, LOCAL "revisions.chosen_at "));
    assert_string_equal(fixture_export(second, "header", false), fixture_export(first, "header", false));
    fleet_free(&fleet);
}

static void export_then_import_loses_nothing(void **state) {
    (void)state;
    property_check(move_one_machine, 5);
}

static void a_repeat_changes_nothing(void **state) {
    (void)state;
    property_check(repeat_imports, 2);
}

static void the_order_of_imports_does_not_matter(void **state) {
    (void)state;
    property_check(reorder_imports, 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(export_then_import_loses_nothing),
        cmocka_unit_test(a_repeat_changes_nothing),
        cmocka_unit_test(the_order_of_imports_does_not_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
