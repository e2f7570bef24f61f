#include "db/import/foreign/objective.h"

#include "db/store/records.h"
#include "db/store/sql.h"

bool objective_challenge(store *store, int64_t decision_id, bool *settled, bool *adopted, error *err) {
    enum {
        UNSETTLED,
        LOST,
        WON
    };
    int64_t verdict = UNSETTLED;
    bool ok = sql_integer(
        store,
        SQL("WITH scored AS NOT MATERIALIZED (SELECT *, json_extract(profile, '$.objective') AS objective, "
            "json_extract(profile, '$.merit') AS merit FROM decisions) "
            "SELECT iif(new.objective = old.objective AND new.merit > old.merit AND NOT old.pinned, ?3, ?2) "
            "FROM scored AS new JOIN winners USING (problem_id, l2) "
            "JOIN scored AS old ON old.id = winners.decision_id WHERE new.id = ?1 AND new.kind = 'won' "
            "AND (new.objective = old.objective OR new.time_us = 0)",
            value_int(decision_id), value_int(LOST), value_int(WON)),
        &verdict, err);
    *settled = verdict != UNSETTLED;
    *adopted = verdict == WON;
    return ok && (!*adopted || records_adopt(store, decision_id, err));
}
