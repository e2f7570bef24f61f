/* A family's winners and failures as the static arrays that rule.h searches. */
#ifndef API_EXPORT_HEADER_TABLE_CODE_H
#define API_EXPORT_HEADER_TABLE_CODE_H

#include "db/lookup/ranking.h"

/* For the inside of a function. The last of the declarations is the tuner_table `tuner_known`. */
void table_code_append(const ranking *ranking, text *out);

#endif
