/* What a tuner_plan is. Only its workspaces change once it is loaded. */
#ifndef API_C_PREPARED_H
#define API_C_PREPARED_H

#include "api/c/request.h"
#include "api/c/tuner.h"
#include "api/c/workspace.h"

/* A buffer that the caller passes. */
typedef struct {
    size_t buffer;
    size_t alignment;
} operand;

struct tuner_plan {
    const context *context;
    const family *family;
    rank_binding binding;
    member_view view;
    problem problem; /* Of the view. */
    l2_state l2;
    config config;
    text json;

    plan *plan;
    executable *executable;
    nccl_library nccl; /* Loaded only if the plan communicates. */
    operand operands[FAMILY_MAX_BUFFERS];
    size_t operand_count;

    bool runs_as_graph; /* Unless the caller is capturing. */
    bool is_stateless;  /* Calls with the manifest's scalars then need no workspace. */
    workspaces *workspaces;
};

/* The context is current, and the request names its GPU. The context and the compiler must outlive the result. */
tuner_plan *prepared_load(const context *context, const compiler *compiler, const request *request, error *err);
void prepared_free(tuner_plan *prepared);

#endif
