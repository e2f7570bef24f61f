/* What is asked of Slurm's commands, against stand-ins: several clusters need a database that the real daemons lack. */
#include "tuner/nightly/cluster/slurm.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "tests/support/testing.h"

/* Puts a command first on PATH. */
static void install(const char *name, const char *script) {
    const char *folder = test_folder();
    assert_int_equal(chmod(test_write(folder, name, test_format("#!/bin/sh\n%s\n", script)), 0700), 0);
    setenv("PATH", test_format("%s:%s", folder, getenv("PATH")), true);
}

static void assert_followed_on_east(const char *option) {
    const char *options[] = {"--cluster-constraint=big", option};
    slurm_job job = {.name = "tuner-a", .type = &(gpu_type){"a", 3, options, COUNT_OF(options)}};
    bool active[GPU_TYPE_MAX_TASKS];
    error err;
    assert_ok(slurm_list_tasks(&job, active, &err), err);
    assert_true(active[0] && !active[1] && active[2]);
    assert_ok(slurm_cancel(&job, &err), err);
}

static void tasks_are_followed_on_the_cluster_that_they_were_sent_to(void **state) {
    (void)state;
    install("squeue", "case \" $* \" in *' --clusters=east '*) printf 'CLUSTER: east\\n0\\n2\\n';; esac");
    install("scancel", "case \" $* \" in *' --clusters=east '*) exit 0;; esac; exit 1");
    assert_followed_on_east("--clusters=east");
    assert_followed_on_east("--cluster=east");
    assert_followed_on_east("-Meast");

    setenv("SBATCH_CLUSTERS", "east", true);
    assert_followed_on_east("--gpus=1");
    setenv("SBATCH_CLUSTERS", "west", true);
    assert_followed_on_east("-Meast");
    unsetenv("SBATCH_CLUSTERS");
}

static void every_type_is_found_with_as_many_gpus_as_the_ranks_need(void **state) {
    (void)state;
    install("sinfo", "echo 'p up gpu:1g.10gb+me:7(S:0,1),gpu:h100:2(S:0),nic:1'; echo 'p up gpu:h100:8';"
                     "echo 'p up gpu:odd/name:1,gpu:3'; echo 'q down gpu:a100:8'");
    arena names = {0};
    gpu_type_list types = {0};
    error err;
    assert_ok(slurm_find_gpu_types(4, &types, &names, &err), err);

    const char *found = "";
    for (size_t i = 0; i < types.count; i++) {
        const gpu_type *type = &types.items[i];
        assert_true(gpu_type_name_is_valid(type->name));
        found = test_format("%s%d x %s; ", found, (int)type->task_count, type->options[1]);
    }
    assert_string_equal(found, "1 x --gres=gpu:1g.10gb+me:4; 2 x --gres=gpu:h100:4; 1 x --gres=gpu:odd/name:1; "
                               "1 x --gres=gpu:3; ");
    free(types.items);
    arena_free(&names);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_are_followed_on_the_cluster_that_they_were_sent_to),
        cmocka_unit_test(every_type_is_found_with_as_many_gpus_as_the_ranks_need),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
