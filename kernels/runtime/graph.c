#include "kernels/runtime/graph.h"

#include <stdlib.h>
#include <string.h>

struct graph {
    const loaded_plan *loaded;
    CUgraph definition;
    CUgraphExec instance;
    bool has_priorities;

    bool is_bound; /* The instance's arguments are those of the plan, for these buffers. */
    CUdeviceptr buffers[PLAN_MAX_BUFFERS];
    CUgraphNode nodes[]; /* One per step. */
};

/* A step's launch, as a node takes it. It points into itself. */
typedef struct {
    CUDA_KERNEL_NODE_PARAMS parameters;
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
    const loaded_plan *loaded = graph->loaded;
    const loaded_launch *launch = &loaded->steps[index].launch;
    result->parameters = (CUDA_KERNEL_NODE_PARAMS){
        .func = launch->function,
        .gridDimX = launch->config.gridDimX,
        .gridDimY = launch->config.gridDimY,
        .gridDimZ = launch->config.gridDimZ,
        .blockDimX = launch->config.blockDimX,
        .blockDimY = launch->config.blockDimY,
        .blockDimZ = launch->config.blockDimZ,
        .sharedMemBytes = launch->config.sharedMemBytes,
        .kernelParams = result->arguments.addresses,
    };
    return launch_encode_arguments(loaded->cuda, loaded->plan, &loaded->plan->steps.items[index].launch, graph->buffers,
                                   &result->arguments, err);
}

static bool add_edge(const graph *graph, CUgraphNode from, CUgraphNode to, bool early, error *err) {
    CUgraphEdgeData edge = {0};
    if (early) {
        edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
        edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    }
    return CUDA(graph->loaded->cuda, err, cuGraphAddDependencies_v2, graph->definition, &from, &to, &edge, 1);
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
    const cuda_driver *cuda = graph->loaded->cuda;
    CUgraphNode *node = &graph->nodes[index];
    node_launch described;
    TRY(describe_node(graph, index, &described, err));
    TRY(CUDA(cuda, err, cuGraphAddKernelNode, node, graph->definition, NULL, 0, &described.parameters));

    const loaded_launch *launch = &graph->loaded->steps[index].launch;
    for (size_t i = 0; i + launch->starts_early < launch->config.numAttrs; i++) {
        const CUlaunchAttribute *attribute = &launch->attributes[i];
        graph->has_priorities |= attribute->id == CU_LAUNCH_ATTRIBUTE_PRIORITY;
        TRY(CUDA(cuda, err, cuGraphKernelNodeSetAttribute, *node, attribute->id, &attribute->value));
    }

    const plan_step *step = &graph->loaded->plan->steps.items[index];
    TRY(!previous || add_edge(graph, previous, *node, launch->starts_early, err));
    for (size_t i = 0; i < step->wait_count; i++) {
        TRY(is_repeated(step->waits, i) || add_edge(graph, graph->nodes[step->waits[i]], *node, false, err));
    }
    return true;
}

static bool instantiate(graph *graph, error *err) {
    const cuda_driver *cuda = graph->loaded->cuda;
    const plan *plan = graph->loaded->plan;
    TRY(CUDA(cuda, err, cuGraphCreate, &graph->definition, 0));

    CUgraphNode latest[STEP_MAX_LANES] = {NULL};
    for (size_t i = 0; i < plan->steps.count; i++) {
        TRY(add_node(graph, i, latest[plan->steps.items[i].lane], err));
        latest[plan->steps.items[i].lane] = graph->nodes[i];
    }

    /* Without priorities of its own, it has that of the stream that it is launched on. */
    unsigned flags = graph->has_priorities ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY : 0;
    return CUDA(cuda, err, cuGraphInstantiate, &graph->instance, graph->definition, flags);
}

graph *graph_build(const loaded_plan *loaded, const CUdeviceptr *buffers, error *err) {
    graph *result = calloc(1, sizeof *result + loaded->plan->steps.count * sizeof(CUgraphNode));
    TRY_OR(result || error_out_of_memory(err), return NULL);
    *result = (graph){.loaded = loaded, .is_bound = true};
    memcpy(result->buffers, buffers, loaded->plan->buffer_count * sizeof *buffers);

    if (!instantiate(result, err)) {
        graph_free(result);
        return NULL;
    }
    return result;
}

void graph_free(graph *graph) {
    if (graph && graph->instance) {
        graph->loaded->cuda->cuGraphExecDestroy(graph->instance);
    }
    if (graph && graph->definition) {
        graph->loaded->cuda->cuGraphDestroy(graph->definition);
    }
    free(graph);
}

void graph_forget_arguments(graph *graph) {
    graph->is_bound = false;
}

static bool bind_arguments(graph *graph, const CUdeviceptr *buffers, error *err) {
    const plan *plan = graph->loaded->plan;
    size_t bytes = plan->buffer_count * sizeof *buffers;
    if (graph->is_bound && memcmp(graph->buffers, buffers, bytes) == 0) {
        return true;
    }

    memcpy(graph->buffers, buffers, bytes);
    graph->is_bound = false;
    for (size_t i = 0; i < plan->steps.count; i++) {
        node_launch described;
        TRY(describe_node(graph, i, &described, err));
        TRY(CUDA(graph->loaded->cuda, err, cuGraphExecKernelNodeSetParams, graph->instance, graph->nodes[i],
                 &described.parameters));
    }
    graph->is_bound = true;
    return true;
}

bool graph_launch(graph *graph, const CUdeviceptr *buffers, CUstream stream, error *err) {
    return bind_arguments(graph, buffers, err) &&
           CUDA(graph->loaded->cuda, err, cuGraphLaunch, graph->instance, stream);
}
