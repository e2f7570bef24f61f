/* libcuda: graphs, which run in the least expected legal order, and the objects that they hold. */
#include <stdlib.h>
#include <string.h>

#include "tests/driver/operation.h"

struct CUuserObject_st {
    CUhostFn destroy;
    void *content;
    unsigned holders;
};

CUresult cuUserObjectCreate(CUuserObject *object_out, void *ptr, CUhostFn destroy, unsigned initialRefcount,
                            unsigned flags) {
    *object_out = malloc(sizeof **object_out);
    **object_out = (struct CUuserObject_st){destroy, ptr, initialRefcount};
    return machine_fault();
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
    object->holders -= count;
    if (object->holders == 0) {
        object->destroy(object->content);
        free(object);
    }
    return machine_fault();
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags) {
    graph->objects[graph->object_count++] = object;
    object->holders++;
    return machine_fault();
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags) {
    *phGraph = calloc(1, sizeof **phGraph);
    return machine_fault();
}

/* A node's handle is its position, plus 1. */
static size_t position_of(CUgraphNode node) {
    return (size_t)node - 1;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    operation *node = &((CUgraph)hGraphExec)->nodes[position_of(hNode)];
    node_set after = node->after;
    *node =
        operation_of_launch(nodeParams->func, nodeParams->gridDimX, nodeParams->blockDimX, nodeParams->kernelParams);
    node->after = after;
    return machine_fault();
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                              size_t numDependencies, const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    if (hGraph->count == MAX_NODES || numDependencies > 0) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    *phGraphNode = (CUgraphNode)++hGraph->count;
    return cuGraphExecKernelNodeSetParams((CUgraphExec)hGraph, *phGraphNode, nodeParams);
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr, const CUkernelNodeAttrValue *value) {
    return machine_fault();
}

CUresult cuGraphAddDependencies_v2(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edgeData, size_t numDependencies) {
    node_set edge = (node_set)1 << position_of(*from);
    operation *node = &hGraph->nodes[position_of(*to)];
    bool is_new = !(node->after & edge);
    node->after |= edge;
    return numDependencies == 1 && is_new ? machine_fault() : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags) {
    *phGraphExec = memcpy(malloc(sizeof *hGraph), hGraph, sizeof *hGraph);
    for (size_t i = 0; i < hGraph->object_count; i++) {
        hGraph->objects[i]->holders++;
    }
    return machine_fault();
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    for (size_t i = 0; i < hGraph->object_count; i++) {
        cuUserObjectRelease(hGraph->objects[i], 1);
    }
    free(hGraph);
    return machine_fault();
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    return cuGraphDestroy((CUgraph)hGraphExec);
}

/* Always the last node that may run, so that a missing dependency shows. */
CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    CUgraph graph = (CUgraph)hGraphExec;
    CUresult before = machine_fault();
    node_set done = 0;
    for (size_t i = graph->count; i-- > 0;) {
        if (!(done >> i & 1) && (graph->nodes[i].after & ~done) == 0) {
            operation_run(&graph->nodes[i], true);
            done |= (node_set)1 << i;
            i = graph->count;
        }
    }
    return before;
}
