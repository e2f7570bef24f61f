/* The results of db/shipped, as a read-only database inside the program. A user's own results take precedence. */
#ifndef DB_LOOKUP_SHIPPED_H
#define DB_LOOKUP_SHIPPED_H

#include "db/store/winners.h"

/* It is read in place, so opening costs the same however much it holds. */
store *shipped_open(error *err);

/* False with TUNER_SHIPPED=off, for those who want only their own results. */
bool shipped_is_wanted(void);

/* Whether it is wanted, and may have results of a family of this name. It opens nothing. */
bool shipped_covers(const char *family_name);

/* winners_visit, of those shipped winners that were measured with this very code. */
bool shipped_visit(const family *family, l2_state l2, winner_visitor *visitor, void *context, error *err);

#endif
