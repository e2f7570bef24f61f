#include "tests/support/testing.h"
#include "tuner/nightly/nightly_plan.h"

static const char *write_plan(const char *content) {
    return test_write(test_folder(), "plan.json", test_json(content));
}

static void a_plan_may_be_written_as_people_write(void **state) {
    (void)state;
    const char *path =
        write_plan("\xEF\xBB\xBF{\r\n// every night\r\n`budget`: `1h30m`, `threshold_percent`: 5,\r\n"
                   "`families`: [`scan`, {`family`: `sum`, `l2`: `warm`, `shapes`: [`N = 2^20`, {`n`: 1e6},]}],"
                   "`slurm`: {`gpu_types`: {`h100-80gb`: {`tasks`: 4, `options`: [`--gres=gpu:h100:1`]}}}}");
    nightly_plan plan;
    error err;
    assert_ok(nightly_plan_load(path, &plan, &err), err);
    assert_true(plan.budget_s == 5400 && plan.threshold == 0.05);
    assert_int_equal(plan.families.count, 2);
    assert_ptr_equal(plan.families.items[0].shapes, plan.families.items[0].family->shapes);

    const planned_family *sum = &plan.families.items[1];
    assert_int_equal(sum->l2, L2_WARM);
    assert_int_equal(sum->shapes[0].values[0], 1 << 20);
    assert_int_equal(sum->shapes[1].values[0], 1000000);
    assert_int_equal(plan.gpu_types.items[0].task_count, 4);
    assert_string_equal(plan.gpu_types.items[0].options[0], "--gres=gpu:h100:1");
    nightly_plan_free(&plan);
}

static void each_mistake_is_named_with_its_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"[]", "plan.json:1: a plan must be an object"},
        {"{\n`budjet`: 5}", "plan.json:2: a plan has no key \"budjet\"; did you mean \"budget\"?"},
        {"{`budget`: `all night`}", "\"budget\" must be a time"},
        {"{`budget`: 0}", "\"budget\" must be a time"},
        {"{`format`: 2}", "plans of format 1"},
        {"{`threshold_percent`: -1}", "0 or more"},
        {"{`max_missed`: 1001}", "from 0 to 1000"},
        {"{`families`: []}", "is empty"},
        {"{`families`: [\n\n`summ`]}", "plan.json:3: there is no family \"summ\"; did you mean \"sum\"?"},
        {"{`families`: [{`family`: `sum`, `l2`: `hot`}]}", "\"cold\" or \"warm\""},
        {"{`families`: [{`family`: `sum`, `shapes`: [\n{`m`: 1}]}]}", "plan.json:2: sum has no dimension \"m\""},
        {"{`families`: [{`family`: `sum`, `ranks`: 2}]}", "plan.json:1: sum runs on one GPU"},
        {"{`families`: [{`family`: `sum`, `ranks`: 0}]}", "\"ranks\" must be from 1"},
        {"{`slurm`: {`gpu_types`: {`a;b`: {}}}}", "the GPU type \"a;b\" needs a name"},
        {"{`slurm`: {`gpu_types`: {`../a`: {}}}}", "needs a name"},
        {"{`slurm`: {`gpu_types`: {`a`: {`tasks`: 0}}}}", "from 1 to 1000"},
        {"{`slurm`: {`gpu_types`: {`a`: {`options`: [`-p`, `gpu`]}}}}", "\"gpu\" is no option of sbatch"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        nightly_plan plan;
        error err;
        assert_false(nightly_plan_load(write_plan(cases[i][0]), &plan, &err));
        assert_contains(err.message, cases[i][1]);
        nightly_plan_free(&plan);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_may_be_written_as_people_write),
        cmocka_unit_test(each_mistake_is_named_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
