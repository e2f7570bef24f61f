#include "tests/tuner/nightly/daemons.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "tests/support/process.h"

enum {
    NOBODY = 65534,
    NODE_COUNT = 3
};

typedef struct {
    const char *folder;
    process running[2 + NODE_COUNT];
    size_t count;
} daemons;

static bool write_setting(const char *path, const char *content) {
    int file = open(path, O_WRONLY);
    bool written = file_write_all(file, content, strlen(content));
    close(file);
    return written;
}

/* As root, Slurm would set groups, which a user namespace forbids. So every user becomes `nobody`. */
static bool enter_namespaces(void) {
    const char *user = test_format("%d %u 1", NOBODY, geteuid());
    const char *group = test_format("%d %u 1", NOBODY, getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 && write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group);
}

/* getaddrinfo finds nothing on a host whose only address is 127.0.0.1. */
static void bring_up_loopback(void) {
    int handle = socket(AF_INET, SOCK_DGRAM, 0);
    struct ifreq up = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    struct ifreq alias = {.ifr_name = "lo:1"};
    struct sockaddr_in second = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    memcpy(&alias.ifr_addr, &second, sizeof second);
    assert_int_equal(ioctl(handle, SIOCSIFFLAGS, &up), 0);
    assert_int_equal(ioctl(handle, SIOCSIFADDR, &alias), 0);
    close(handle);
}

static void configure(const char *folder) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';

    const char *prolog = test_write(folder, "prolog",
                                    "#!/bin/sh\n"
                                    "echo \"export TEST_DRIVER_HOST=$SLURMD_NODENAME\"\n"
                                    "[ \"$SLURMD_NODENAME\" = n3 ] && name=Beta || name=Alpha\n"
                                    "echo \"export TEST_DRIVER_GPU=$name\"\n");
    assert_int_equal(chmod(prolog, 0700), 0);
    test_write(folder, "gres.conf",
               "NodeName=n[1-2] Name=gpu Type=alpha File=/dev/null\nNodeName=n3 Name=gpu Type=beta File=/dev/null\n");

    const char *files = test_format("AuthInfo=socket=%1$s/munge.sock\nStateSaveLocation=%1$s/state\n"
                                    "SlurmdSpoolDir=%1$s/spool-%%n\nSlurmctldPidFile=%1$s/controller.pid\n"
                                    "SlurmdPidFile=%1$s/%%n.pid\nTaskProlog=%1$s/prolog\n",
                                    folder);
    const char *settings = test_format(
        "ClusterName=test\nSlurmctldHost=%s(127.0.0.1)\nCommunicationParameters=NoCtldInAddrAny,NoInAddrAny\n"
        "SlurmUser=nobody\nSlurmdUser=nobody\n%sProctrackType=proctrack/linuxproc\nSelectType=select/cons_tres\n"
        "SchedulerParameters=batch_sched_delay=0,sched_interval=1\nMessageTimeout=60\nGresTypes=gpu\nMpiDefault=none\n"
        "NodeName=n[1-2] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[16818-16819] CPUs=1 Gres=gpu:alpha:1\n"
        "NodeName=n3 NodeHostname=localhost NodeAddr=127.0.0.1 Port=16820 CPUs=1 Gres=gpu:beta:1\n"
        "PartitionName=open Nodes=ALL Default=YES State=UP\nPartitionName=stopped Nodes=n3 State=DOWN\n",
        host, files);
    setenv("SLURM_CONF", test_write(folder, "slurm.conf", settings), true);
}

static void start_munge(daemons *all) {
    const char *folder = all->folder;
    const char *key = test_write(folder, "munge.key", "a key for one test, in a network of its own");
    const char *socket_path = test_format("%s/munge.sock", folder);
    all->running[all->count++] = process_start((const char *[]){
        "/usr/sbin/munged", "--foreground", "--force", "--key-file", key, "--socket", socket_path, "--pid-file",
        test_format("%s/munge.pid", folder), "--seed-file", test_format("%s/munge.seed", folder), NULL});
    process_await(all->running[0], "Created 2 work threads");
}

static void await_idle_nodes(const daemons *all) {
    for (double deadline_s = clock_now_s() + 60; clock_now_s() < deadline_s; usleep(200000)) {
        if (string_equal(run_program("sinfo", "--noheader", "--partition=open", "--format=%t %D").out, "idle 3\n")) {
            return;
        }
    }
    fail_msg("Slurm did not come up:\n%s%s", test_read(all->running[1].err_path), test_read(all->running[2].err_path));
}

int slurm_start(void **state) {
    if (access("/usr/sbin/slurmctld", X_OK) != 0) {
        print_error("Slurm is not installed; `tools/setup slurm` installs it\n");
        return 0;
    }

    bool is_root = geteuid() == 0;
    if (!enter_namespaces()) {
        print_error("this host allows no user namespaces, which the test of Slurm needs\n");
        return is_root;
    }
    bring_up_loopback();

    /* Not a test_folder, whose path is too long for a socket. */
    static daemons all;
    *state = &all;
    all.folder = mkdtemp(test_format("/tmp/tuner-slurm-XXXXXX"));
    assert_non_null(all.folder);
    configure(all.folder);

    start_munge(&all);
    all.running[all.count++] = process_start((const char *[]){"/usr/sbin/slurmctld", "-D", NULL});
    for (int node = 1; node <= NODE_COUNT; node++) {
        const char *name = test_format("n%d", node);
        all.running[all.count++] = process_start((const char *[]){"/usr/sbin/slurmd", "-D", "-N", name, NULL});
    }
    await_idle_nodes(&all);
    return 0;
}

void require_slurm(void **state) {
    if (!*state) {
        skip();
    }
}

int slurm_stop(void **state) {
    daemons *all = *state;
    if (!all) {
        return 0;
    }
    run_program("scancel", "--user=nobody", "--signal=KILL", "--full");
    while (all->count > 0) {
        kill(all->running[--all->count].pid, SIGKILL);
        process_finish(all->running[all->count]);
    }
    return run_program("rm", "-r", all->folder).status;
}
