/* Some of one family's problems, by their ids in the database. */
#ifndef DB_STORE_PROBLEM_IDS_H
#define DB_STORE_PROBLEM_IDS_H

#include <stdint.h>

#include "base/array.h"

typedef ARRAY(int64_t) problem_ids;

#endif
