/* Who wins when two results that were never timed side by side meet in one database. */
#ifndef DB_STORE_MERGE_POLICY_H
#define DB_STORE_MERGE_POLICY_H

#include "db/store/winners.h"

/* By the numbered rules of docs/database.md. `family` is the current revision. */
bool merge_prefers_challenger(const winner *challenger, const winner *incumbent, const family *family);

#endif
