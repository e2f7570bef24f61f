/* Which of two decisions about one problem is in force. These are the numbered rules of docs/database.md. */
#ifndef DB_STORE_MERGE_POLICY_H
#define DB_STORE_MERGE_POLICY_H

#include "db/store/winners.h"

typedef struct {
    winner decision;
    int64_t replaces_at; /* The date of the decision that its maker had timed it against. */
    char objective[64];  /* What another tuner judged by, if that was not time. */
    double merit;        /* By that objective. Higher is better. */
} merge_candidate;

/* Start from {0}. */
typedef struct {
    merge_candidate incumbent;
    bool was_unpinned;
} merge_state;

/* Offer decisions in the order of their dates. True if this one becomes the incumbent. */
bool merge_offer(merge_state *state, const merge_candidate *challenger, const family *family);

#endif
