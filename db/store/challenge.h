/* Who wins when two results that were never timed side by side meet in one database. */
#ifndef DB_STORE_CHALLENGE_H
#define DB_STORE_CHALLENGE_H

#include "db/store/winners.h"

/*
 * A pin holds against everything but a later timing of itself, and what is on record as failing against nothing.
 * Otherwise a verified result beats one that is not, then one from the newest environment beats a stale one, then the
 * faster wins. A later word on the incumbent's own variant, that it was re-timed, pinned or now fails, is taken.
 * `family` is the current revision.
 */
bool challenge_succeeds(const winner *challenger, const winner *incumbent, const family *family);

#endif
