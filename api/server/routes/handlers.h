/* The handlers, by the file that holds them. */
#ifndef API_SERVER_ROUTES_HANDLERS_H
#define API_SERVER_ROUTES_HANDLERS_H

#include "api/server/routes/routes.h"

/* best.c */
handler get_best, post_best;

/* families.c */
handler get_families, get_family, get_revisions, post_revision;

/* results.c */
handler get_gpus, get_winners, get_history, get_trials, get_misses, get_reports, get_report;

/* misses.c */
handler post_misses;

/* winners.c */
handler get_explanation, post_pin, post_unpin, post_rollback;

/* transfers.c */
handler get_export, post_results;

/* jobs.c */
handler get_jobs, get_job, post_job, post_job_cancel;

/* operations.c */
handler get_health, get_metrics;

/* files.c */
handler get_dashboard, get_dashboard_file, get_openapi;

#endif
