#include "api/export/data/flat_results.h"

#include "base/chars.h"
#include "db/store/entities.h"

/* Both bind ?1 the family's name, ?2 the GPU's id, ?3 the state of L2, ?4 since when, ?5 the link. */
#define COLUMNS(outcome, verified)                                                                                     \
    "SELECT families.name AS family, gpus.name AS gpu, sm_count, shape AS 'shape:json', config AS 'config:json', "     \
    "l2, " outcome " AS outcome, time_us, spread_us, samples, " verified                                               \
    " AS 'verified:bool', at AS 'at:time', nullif(interconnect, 'none') AS interconnect "                              \
    "FROM problems JOIN families ON families.id = family_id JOIN gpus ON gpus.id = problems.gpu_id "
#define CHOSEN "WHERE families.name = ?1 AND gpus.id = ?2 AND l2 = ?3 AND at >= ?4 AND ?5 IN ('none', interconnect) "

static const char winners_query[] = COLUMNS("'ok'", "verified") "JOIN decisions ON problem_id = problems.id " CHOSEN
                                                                "AND decisions.id IN (SELECT decision_id FROM winners) "
                                                                "AND kind != 'failed' ORDER BY shape, interconnect";

static const char trials_query[] =
    COLUMNS("outcome", "outcome = 'ok' AND runs.environment != ''") "JOIN trials ON problem_id = problems.id JOIN runs "
                                                                    "ON runs.id = run_id " CHOSEN
                                                                    "ORDER BY shape, at, config, time_us";

static bool visit_rows(store *store, sql query, flat_result_visitor *visitor, void *context, error *err) {
    rows rows = sql_rows(store, query, err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        json_t *row = row_json(&rows);
        ok = row && visitor(row, context, err);
        json_decref(row);
    }
    return rows_close(&rows) && ok;
}

bool flat_results_visit(const export_selection *selection, flat_result_visitor *visitor, void *context, error *err) {
    const export_request *request = selection->request;
    bool ok = true;
    for (size_t i = 0; i < selection->families.count; i++) {
        for (size_t j = 0; ok && j < selection->gpus.count; j++) {
            int64_t gpu_id = 0;
            ok = entities_find_gpu(selection->store, &selection->gpus.items[j], &gpu_id, err);
            const value arguments[] = {value_string(selection->families.names[i]), value_int(gpu_id),
                                       value_string(l2_state_names[request->l2]), value_int(request->since),
                                       value_string(interconnect_names[request->interconnect])};
            sql query = {request->trials ? trials_query : winners_query, arguments, COUNT_OF(arguments)};
            ok = ok && visit_rows(selection->store, query, visitor, context, err);
        }
    }
    return ok;
}
