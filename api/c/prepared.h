/* What a tuner_plan is: one question to the lookup, in one context, with as many of its answers as calls have needed.
 */
#ifndef API_C_PREPARED_H
#define API_C_PREPARED_H

#include "api/c/request.h"
#include "api/c/tuner.h"
#include "api/c/variant.h"

struct tuner_plan {
    context *context;
    request request;
    rank_view view;
    problem problem;   /* Of the view. */
    nccl_library nccl; /* Loaded only if the plan communicates. */

    variant *answers; /* A list, in the lookup's order. */
    variant *best;    /* The first of them that can launch. */
    text json;        /* About `best`. */

    pthread_mutex_t lock; /* For extending the list. */
    bool has_all_answers;
};

/* The context must outlive the result. */
tuner_plan *prepared_create(context *context, const request *request, context_scope *scope, error *err);
void prepared_free(tuner_plan *prepared);

/* The answer after this one, or NULL. Ranks must all run the same one, so a plan for several has no other. */
variant *prepared_next_answer(tuner_plan *prepared, variant *last);

/* Whether the failure is of this variant at this shape, so that another may do better. */
bool failure_is_variants(const error *err);

#endif
