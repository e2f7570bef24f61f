/* Machines with different code share a server, which is $TUNER_DB. */
#include "db/store/revisions.h"

#include <stdlib.h>

#include "db/store/history.h"
#include "kernels/model/config.h"
#include "tests/api/server/served.h"
#include "tests/db/fixture.h"

#define VERIFIED(block) "{`BLOCK`:" #block ",`VECTOR`:1,`SCALE`:1.0},`match`:`exact`,`verified`:true,`stale`:false"

/* A folder with its own sources, and a database beside them. */
typedef struct {
    const char *folder;
    const char *database;
    const char *manifest;
} machine;

static machine new_machine(void) {
    static int count;
    const char *folder = test_format("%s.%d", fixture_database(), ++count);
    return (machine){folder, test_format("%s/own.db", folder), test_format("%s/tile", folder)};
}

static void edit(machine host, const char *source, const char *description) {
    family_free(fixture_tile_with(host.folder, source, description));
}

/* Gives what an upload would send. */
static const char *tune(machine host, const char *source, const char *shape, const char *config, double time_us) {
    family *tile = fixture_tile_with(host.folder, source, "");
    fixture_tune(host.database, tile, H100, shape, config, time_us);
    family_free(tile);
    return fixture_export(host.database, "jsonl", true);
}

/* As a nightly run works: on a fresh copy of the server's results. */
static machine with_replica(machine host) {
    host.database = new_machine().database;
    fixture_import(host.database, fixture_export(NULL, "jsonl", true));
    return host;
}

static const char *answer_at(const char *shape) {
    return fixture_best(NULL, "tile", "H100", shape);
}

static const char *current_revision(const char *database) {
    return fixture_sql(database, "SELECT digest FROM current_revisions");
}

static const char *best_for(const char *family, const char *shape) {
    return fixture_backticks(assert_exit(run_tuner("best", family, "--gpu=H100", "--shape", shape, "--json"), 0).out);
}

static void pin_on_server(machine host, const char *source, int64_t n) {
    family *tile = fixture_tile_with(host.folder, source, "");
    error err;
    store *store = store_open(NULL, STORE_WRITE, &err);
    assert_ok(store && history_pin(store, &(problem){tile, {{1, n}}, H100.gpu}, L2_COLD, INTERCONNECT_NONE, NULL, &err),
              err);
    store_close(store);
    family_free(tile);
}

static void old_sources_change_no_answer_wherever_they_are_tuned(void **state) {
    (void)state;
    for (int kind = 0; kind < 8; kind++) {
        test_folder();
        bool server_knows_old = kind & 1;
        machine developer = new_machine();
        if (server_knows_old) {
            fixture_import(NULL, tune(developer, "// old", "n=8", "BLOCK=128", 9));
        }
        fixture_import(NULL, tune(developer, "// new", "n=8", "BLOCK=256", 5));
        pin_on_server(developer, "// new", 8);
        const char *before = test_format("%s%s", answer_at("n=8"), answer_at("n=16"));
        assert_contains(before, VERIFIED(256) ",`pinned`:true");

        machine behind = kind & 2 ? with_replica(new_machine()) : new_machine();
        tune(behind, "// old", "n=8", "BLOCK=64", 1);
        tune(behind, "// old", "n=16", "BLOCK=64", 1);
        if (kind & 4) {
            fixture_sql(behind.database, "UPDATE revisions SET adopted_at = adopted_at + 1e13 WHERE origin != ''");
        }
        family *old = fixture_tile_with(behind.folder, "// old", "");
        run run = fixture_begin(behind.database, old, H100);
        fixture_fail(&run, "n=8", "BLOCK=256");
        fixture_end(&run);
        family_free(old);

        assert_true(fixture_import(NULL, fixture_export(behind.database, "jsonl", false)).winners_adopted == 0);
        assert_string_equal(test_format("%s%s", answer_at("n=8"), answer_at("n=16")), before);
        assert_contains(best_for(behind.manifest, "n=8"), VERIFIED(64));
        assert_contains(best_for(behind.manifest, "n=16"), VERIFIED(64));
    }
}

static void an_edit_is_served_once_it_is_uploaded_in_whatever_order(void **state) {
    (void)state;
    test_folder();
    machine developer = new_machine();
    const char *uploads[3];
    tune(developer, "// first", "n=16", "BLOCK=64", 1);
    for (int i = 0; i < 3; i++) {
        tune(developer, (const char *[]){"// first", "// second", "// third"}[i], "n=8",
             test_format("BLOCK=%d", 64 << i), 1 + i);
        uploads[i] = fixture_export(developer.database, "jsonl", false);
    }

    for (size_t order = 0; order < 6; order++) {
        test_folder();
        for (size_t i = 0; i < 3; i++) {
            fixture_import(NULL, uploads[(order / 2 + i * (1 + order % 2)) % 3]);
        }
        assert_contains(answer_at("n=8"), VERIFIED(256));
        assert_contains(answer_at("n=16"),
                        "{`BLOCK`:64,`VECTOR`:1,`SCALE`:1.0},`match`:`exact`,`verified`:false,`stale`:true");
    }
}

static void sources_that_are_edited_in_place_advance_a_nightly_server(void **state) {
    (void)state;
    test_folder();
    machine host = new_machine();
    fixture_import(NULL, tune(host, "// first", "n=8", "BLOCK=64", 1));
    fixture_import(NULL, tune(with_replica(host), "// second", "n=8", "BLOCK=256", 5));
    assert_contains(answer_at("n=8"), VERIFIED(256));

    fixture_import(NULL, tune(with_replica(host), "// first", "n=8", "BLOCK=64", 1));
    assert_contains(answer_at("n=8"), VERIFIED(256));
}

static void going_back_is_a_command_that_holds_until_the_next_edit(void **state) {
    (void)state;
    test_folder();
    machine developer = new_machine();
    fixture_import(NULL, tune(developer, "// first", "n=8", "BLOCK=64", 1));
    pin_on_server(developer, "// first", 8);
    const char *first = current_revision(NULL);
    const char *answer = answer_at("n=8");
    const char *second = tune(developer, "// second", "n=8", "BLOCK=256", 5);
    fixture_import(NULL, second);
    machine mirror = with_replica(new_machine());

    assert_contains(assert_exit(run_tuner("revisions", "tile", "--use=0000"), 1).err, "no revision \"0000\"");
    assert_exit(run_tuner("revisions", "tile", test_format("--use=%.8s", first)), 0);
    assert_string_equal(answer_at("n=8"), answer);
    fixture_import(NULL, tune(developer, "// second", "n=8", "BLOCK=256", 4));
    assert_string_equal(answer_at("n=8"), answer);

    fixture_import(mirror.database, fixture_export(NULL, "jsonl", false));
    fixture_import(mirror.database, second);
    assert_string_equal(current_revision(mirror.database), first);

    fixture_import(NULL, tune(developer, "// mended", "n=8", "BLOCK=128", 3));
    assert_contains(answer_at("n=8"), VERIFIED(128));
}

static void a_choice_made_at_home_does_not_travel_with_an_upload(void **state) {
    (void)state;
    test_folder();
    machine developer = new_machine();
    tune(developer, "// first", "n=8", "BLOCK=64", 1);
    const char *first = current_revision(developer.database);
    fixture_import(NULL, tune(developer, "// second", "n=8", "BLOCK=256", 5));
    fixture_choose(developer.database, "tile", first);

    FILE *in = fopen(test_write(developer.folder, "upload", fixture_export(developer.database, "jsonl", true)), "re");
    error err;
    store *store = store_open(NULL, STORE_WRITE, &err);
    assert_ok(store && import_upload(store, in, "upload", &(import_summary){0}, &err), err);
    store_close(store);
    fclose(in);
    assert_contains(answer_at("n=8"), VERIFIED(256));
}

static void an_edit_that_leaves_the_variant_keeps_its_winner_and_its_pin(void **state) {
    (void)state;
    test_folder();
    machine developer = new_machine();
    fixture_import(NULL, tune(developer, "// first", "n=8", "BLOCK=64", 5));
    pin_on_server(developer, "// first", 8);

    family *reworded = fixture_tile_with(developer.folder, "// first", "Other words");
    assert_contains(best_for(developer.manifest, "n=8"), VERIFIED(64) ",`pinned`:true");
    fixture_tune(developer.database, reworded, H100, "n=8", "BLOCK=256", 1);
    fixture_import(NULL, fixture_export(developer.database, "jsonl", false));
    assert_string_equal(current_revision(NULL), reworded->revision_id.hex);
    assert_contains(answer_at("n=8"), VERIFIED(64) ",`pinned`:true");
    family_free(reworded);
}

static void with_the_sources_at_hand_a_winner_of_other_code_gives_way(void **state) {
    (void)state;
    test_folder();
    machine own = new_machine();
    own.database = NULL;
    tune(own, "// first", "n=8", "BLOCK=256", 1);
    assert_contains(best_for("tile", "n=8"), VERIFIED(256));
    assert_contains(assert_exit(run_tuner("export", "tile"), 0).out, "X(256, 1, 1.0)");

    edit(own, "// broken", "");
    for (int i = 0; i < 2; i++) {
        assert_contains(best_for(i ? own.manifest : "tile", "n=8"),
                        "{`BLOCK`:128,`VECTOR`:1,`SCALE`:1.0},`match`:`default`,`verified`:false,`stale`:true");
    }
    process_result header = assert_exit(run_tuner("export", "tile"), 0);
    assert_lacks(header.out, "X(256, 1, 1.0)");
    assert_contains(header.err, "has changed since it was tuned, and 1 of its winners are left out");
    assert_contains(assert_exit(run_tuner("export", "--format=jsonl"), 0).err, "hold only for the code as it was");
    assert_contains(assert_exit(run_tuner("export", own.manifest), 1).err, "--revision current");
    assert_contains(assert_exit(run_tuner("export", "tile", "--revision=current"), 0).out, "X(256, 1, 1.0)");

    edit(own, "// first", "");
    assert_contains(best_for("tile", "n=8"), VERIFIED(256));
    assert_int_equal(remove(test_format("%s/tile.cu", own.manifest)), 0);
    assert_contains(assert_exit(run_tuner("best", "tile", "--shape=n=8"), 1).err, "--revision current");
    assert_int_equal(remove(test_format("%s/family.json", own.manifest)), 0);
    assert_contains(best_for("tile", "n=8"), VERIFIED(256));

    family_free(fixture_tile(own.folder));
    test_folder();
    test_database_create();
    assert_contains(assert_exit(run_tuner("export", own.manifest), 0).out, "X(128, 1, 1.0)");
}

static void a_server_is_asked_about_the_sources_at_hand(void **state) {
    (void)state;
    test_folder();
    machine own = new_machine();
    tune(own, "// first", "n=8", "BLOCK=256", 1);
    fixture_import(NULL, tune(own, "// second", "n=16,layout=column", "BLOCK=64", 1));
    served server = serve(NULL);
    const char *there = test_format("--server=%s", server.url);
    assert_contains(assert_exit(run_tuner("best", "tile", "--gpu=H100", "--shape=n=8", there), 0).out, "BLOCK=256");

    static const char *const sources[] = {"// first", "// second", "// never tuned"};
    setenv("TUNER_PATH", own.folder, true);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        edit(own, sources[i], "");
        assert_contains(assert_exit(run_tuner("best", "tile", "--gpu=H100", "--shape=n=8", there), 0).out,
                        i == 0 ? "BLOCK=256,VECTOR=1,SCALE=1.0\nexact" : "BLOCK=128,VECTOR=1,SCALE=1.0\ndefault");
        const char *header = assert_exit(run_tuner("export", "tile", there), 0).out;
        check_contains(header, "X(256, 1, 1.0)", i == 0, __FILE__, __LINE__);
        check_contains(header, "X(64, 1, 1.0)", i == 1, __FILE__, __LINE__);
    }
    unsetenv("TUNER_PATH");
    served_stop(server);
}

static void two_kernels_of_one_name_both_keep_their_answers(void **state) {
    (void)state;
    test_folder();
    family *wide = fixture_family("conv", "`shape`: {`x`: {`min`: 4096, `max`: 4096}}, `parameters`: {`A`: [1, 2, 3]}");
    family *narrow = fixture_family("conv", "`shape`: {`x`: {`min`: 512, `max`: 512}}, `parameters`: {`A`: [1, 2, 3]}");
    fixture_tune(NULL, wide, H100, "x=4096", "A=2", 1);
    run run = fixture_begin(NULL, narrow, H100);
    fixture_win(&run, "x=512", "A=3", 1);

    text note = {0};
    error err;
    assert_ok(revisions_note(run.store, narrow, &note, &err), err);
    assert_contains(test_keep(&note), "give it another \"name\"");
    fixture_end(&run);

    assert_contains(best_for("conv", "x=4096"), "{`A`:2},`match`:`exact`,`verified`:true");
    const char *second = test_format("--revision=%s", narrow->revision_id.hex);
    assert_contains(assert_exit(run_tuner("best", "conv", "--gpu=H100", "--shape=x=512", second), 0).out, "A=3\nexact");
    family_free(wide);
    family_free(narrow);

    test_folder();
    machine ours = new_machine();
    machine theirs = new_machine();
    fixture_import(NULL, tune(ours, "// ours", "n=8", "BLOCK=256", 5));
    const char *path = test_write(theirs.folder, "upload", tune(theirs, "// theirs", "n=8", "BLOCK=64", 1));
    assert_contains(assert_exit(run_tuner("import", path), 0).out, "Two kernels of one name need two names");
    assert_contains(answer_at("n=8"), VERIFIED(256));
    assert_contains(best_for(theirs.manifest, "n=8"), VERIFIED(64));
}

static void each_interconnect_has_its_winner_in_either_order(void **state) {
    (void)state;
    test_folder();
    machine host = new_machine();
    family *tile = fixture_tile(host.folder);
    const char *uploads[2];
    for (int i = 0; i < 2; i++) {
        environment linked = H100;
        linked.interconnect = i ? INTERCONNECT_PCIE : INTERCONNECT_NVLINK;
        const char *database = new_machine().database;
        fixture_tune(database, tile, linked, "n=8", i ? "BLOCK=256" : "BLOCK=64", 2 - i);
        uploads[i] = fixture_export(database, "jsonl", false);
    }
    family_free(tile);

    for (int first = 0; first < 2; first++) {
        test_folder();
        fixture_import(NULL, uploads[first]);
        assert_int_equal(fixture_import(NULL, uploads[!first]).winners_adopted, 1);
        assert_contains(answer_at("n=8"), VERIFIED(64));
        assert_contains(
            assert_exit(run_tuner("best", "tile", "--gpu=H100", "--shape=n=8", "--interconnect=pcie"), 0).out,
            "BLOCK=256,VECTOR=1,SCALE=1.0\nexact: 1.00 us at m=1,n=8,layout=row on " H100_NAME " over pcie");
        const char *header = assert_exit(run_tuner("export", "tile", "--interconnect=pcie"), 0).out;
        assert_contains(header, "X(256, 1, 1.0)");
        assert_lacks(header, "X(64, 1, 1.0)");
        assert_contains(fixture_export(NULL, "csv", false), ",pcie\r\n");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(old_sources_change_no_answer_wherever_they_are_tuned),
        cmocka_unit_test(an_edit_is_served_once_it_is_uploaded_in_whatever_order),
        cmocka_unit_test(sources_that_are_edited_in_place_advance_a_nightly_server),
        cmocka_unit_test(going_back_is_a_command_that_holds_until_the_next_edit),
        cmocka_unit_test(a_choice_made_at_home_does_not_travel_with_an_upload),
        cmocka_unit_test(an_edit_that_leaves_the_variant_keeps_its_winner_and_its_pin),
        cmocka_unit_test(with_the_sources_at_hand_a_winner_of_other_code_gives_way),
        cmocka_unit_test(a_server_is_asked_about_the_sources_at_hand),
        cmocka_unit_test(two_kernels_of_one_name_both_keep_their_answers),
        cmocka_unit_test(each_interconnect_has_its_winner_in_either_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
