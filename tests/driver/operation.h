/* The work that streams and graphs hold, and running it: that alone advances the clock. */
#ifndef TESTS_DRIVER_OPERATION_H
#define TESTS_DRIVER_OPERATION_H

#include "kernels/runtime/driver.h"
#include "tests/driver/machine.h"

enum {
    MAX_NODES = 64
};

typedef uint64_t node_set;

/* What a CUfunction points to. */
struct CUfunc_st {
    const host_kernel *kernel;
    const char *name;
    int dynamic_shared_limit;
};

typedef struct {
    struct CUfunc_st function; /* Without a kernel, it is a copy, or with no source a memset. */
    unsigned grid[3];
    unsigned block[3];
    _Alignas(16) unsigned char arguments[MAX_PARAMETERS][64];
    void *to;
    const void *from;
    size_t bytes;
    int byte;
    node_set after;
} operation;

struct CUgraph_st {
    operation nodes[MAX_NODES];
    size_t count;
    CUuserObject objects[MAX_NODES];
    size_t object_count;
    bool strict;
};

operation operation_of_launch(CUfunction function, unsigned grid, unsigned block, void **arguments);
void operation_run(operation *operation, bool in_graph);

/* CUDA_SUCCESS until a kernel faults. From then on nothing runs, as in a real context. */
CUresult machine_fault(void);

#endif
