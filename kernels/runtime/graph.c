#include "kernels/runtime/graph.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/runtime/arguments.h"

struct graph {
    const device *device;
    const executable *executable;
    CUgraph definition;
    CUgraphExec instance;
    bool has_priorities;

    bool is_bound; /* The instance's arguments are those of the plan, for these buffers. */
    CUdeviceptr buffers[FAMILY_MAX_BUFFERS];
    CUgraphNode nodes[]; /* One per step. */
};

/* A step's launch, as a node takes it. It points into itself. */
typedef struct {
    CUDA_KERNEL_NODE_PARAMS parameters;
    CUlaunchAttribute attributes[LAUNCH_MAX_ATTRIBUTES];
    size_t attribute_count;
    argument_list arguments;
} node_launch;

bool graph_suits(const plan *plan) {
    bool suits = plan->steps.count > 2;
    for (size_t i = 0; suits && i < plan->steps.count; i++) {
        suits = plan->steps.items[i].kind == STEP_LAUNCH && plan->steps.items[i].launch.constant_count == 0;
    }
    return suits;
}

static bool describe_node(const graph *graph, size_t index, node_launch *result, error *err) {
    const plan *plan = executable_plan(graph->executable);
    const plan_launch *launch = &plan->steps.items[index].launch;
    CUlaunchConfig config = launch_configure(launch, executable_site(graph->executable, index), result->attributes);

    result->attribute_count = config.numAttrs;
    result->parameters = (CUDA_KERNEL_NODE_PARAMS){
        .func = executable_function(graph->executable, launch->kernel)->handle,
        .gridDimX = config.gridDimX,
        .gridDimY = config.gridDimY,
        .gridDimZ = config.gridDimZ,
        .blockDimX = config.blockDimX,
        .blockDimY = config.blockDimY,
        .blockDimZ = config.blockDimZ,
        .sharedMemBytes = config.sharedMemBytes,
        .kernelParams = result->arguments.addresses,
    };
    return arguments_encode(graph->device, plan, launch, graph->buffers, &result->arguments, err);
}

static bool add_edge(const graph *graph, CUgraphNode from, CUgraphNode to, bool early, error *err) {
    CUgraphEdgeData edge = {0};
    if (early) {
        edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
        edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    }
    return CUDA(&graph->device->cuda, err, cuGraphAddDependencies_v2, graph->definition, &from, &to, &edge, 1);
}

/* A graph refuses a second edge between two nodes. */
static bool is_repeated(const size_t *waits, size_t index) {
    size_t first = 0;
    while (waits[first] != waits[index]) {
        first++;
    }
    return first < index;
}

/* `previous` is the node before it in its lane, or NULL. Starting early belongs to edges, not to the node. */
static bool add_node(graph *graph, size_t index, CUgraphNode previous, error *err) {
    const cuda_driver *cuda = &graph->device->cuda;
    CUgraphNode *node = &graph->nodes[index];
    node_launch launch;
    bool ok = describe_node(graph, index, &launch, err) &&
              CUDA(cuda, err, cuGraphAddKernelNode, node, graph->definition, NULL, 0, &launch.parameters);

    bool early = false;
    for (size_t i = 0; ok && i < launch.attribute_count; i++) {
        const CUlaunchAttribute *attribute = &launch.attributes[i];
        graph->has_priorities |= attribute->id == CU_LAUNCH_ATTRIBUTE_PRIORITY;
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
            early = true;
        } else {
            ok = CUDA(cuda, err, cuGraphKernelNodeSetAttribute, *node, attribute->id, &attribute->value);
        }
    }

    const plan_step *step = &executable_plan(graph->executable)->steps.items[index];
    ok = ok && (!previous || add_edge(graph, previous, *node, early, err));
    for (size_t i = 0; ok && i < step->wait_count; i++) {
        ok = is_repeated(step->waits, i) || add_edge(graph, graph->nodes[step->waits[i]], *node, false, err);
    }
    return ok;
}

graph *graph_build(const device *device, const executable *executable, const CUdeviceptr *buffers, error *err) {
    const plan *plan = executable_plan(executable);
    graph *result = calloc(1, sizeof *result + plan->steps.count * sizeof(CUgraphNode));
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (graph){.device = device, .executable = executable, .is_bound = true};
    memcpy(result->buffers, buffers, plan->family->buffer_count * sizeof *buffers);

    CUgraphNode latest[STEP_MAX_LANES] = {NULL};
    bool ok = CUDA(&device->cuda, err, cuGraphCreate, &result->definition, 0);
    for (size_t i = 0; ok && i < plan->steps.count; i++) {
        ok = add_node(result, i, latest[plan->steps.items[i].lane], err);
        latest[plan->steps.items[i].lane] = result->nodes[i];
    }

    /* Without priorities of its own, it has that of the stream that it is launched on. */
    unsigned flags = result->has_priorities ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY : 0;
    if (!ok || !CUDA(&device->cuda, err, cuGraphInstantiate, &result->instance, result->definition, flags)) {
        graph_free(result);
        return NULL;
    }
    return result;
}

void graph_free(graph *graph) {
    if (graph && graph->instance) {
        graph->device->cuda.cuGraphExecDestroy(graph->instance);
    }
    if (graph && graph->definition) {
        graph->device->cuda.cuGraphDestroy(graph->definition);
    }
    free(graph);
}

void graph_forget_arguments(graph *graph) {
    graph->is_bound = false;
}

static bool bind_arguments(graph *graph, const CUdeviceptr *buffers, error *err) {
    const plan *plan = executable_plan(graph->executable);
    size_t bytes = plan->family->buffer_count * sizeof *buffers;
    if (graph->is_bound && memcmp(graph->buffers, buffers, bytes) == 0) {
        return true;
    }

    memcpy(graph->buffers, buffers, bytes);
    graph->is_bound = true;
    for (size_t i = 0; graph->is_bound && i < plan->steps.count; i++) {
        node_launch launch;
        graph->is_bound =
            describe_node(graph, i, &launch, err) && CUDA(&graph->device->cuda, err, cuGraphExecKernelNodeSetParams,
                                                          graph->instance, graph->nodes[i], &launch.parameters);
    }
    return graph->is_bound;
}

bool graph_launch(graph *graph, const CUdeviceptr *buffers, CUstream stream, error *err) {
    return bind_arguments(graph, buffers, err) &&
           CUDA(&graph->device->cuda, err, cuGraphLaunch, graph->instance, stream);
}
